package model

import (
	"fmt"

	"github.com/calgrid/calgrid/internal/model/graph"
	"github.com/calgrid/calgrid/internal/model/ort"
	"github.com/calgrid/calgrid/internal/model/tokenize"
)

// architecture is one model_type of transformers.
type architecture struct {
	encoder func(*config) encoder
	// pool is what a sequence classifier does to the first token's state, before a
	// last dropout and head.
	pool func(t *graph.Tape, first graph.Value, width int) graph.Value
	// head is the module that gives a sequence classifier's logits.
	head string
}

// taggerHead is the same in every architecture, and reads each token's state after a dropout.
const taggerHead = "classifier"

// transformer is the network of a Hugging Face classifier or tagger.
type transformer struct {
	pieces
	encoder  encoder
	tape     graph.Tape
	features graph.Value
	logits   graph.Value
}

func (a architecture) read(c *checkpoint, s source) (network, error) {
	c.info.Tagger = s.config.tags()
	c.info.Windows = c.info.Tagger
	head := a.head
	if c.info.Tagger {
		head = taggerHead
	}
	outputs, err := countClasses(s.tensors, head)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", weightsFile, err)
	}
	s.config.refuseVariants()
	n := &transformer{encoder: a.encoder(s.config)}
	n.encoder.everyToken = c.info.Tagger
	features := n.encoder.record(&n.tape)
	if !c.info.Tagger {
		features = a.pool(&n.tape, features, n.encoder.width)
	}
	n.features = n.tape.Dropout(features)
	n.logits = n.tape.Linear(n.features, head, outputs)
	if outputs == 1 {
		n.logits = n.tape.PrependZero(n.logits)
	}
	s.config.describeOutputs(outputs, &c.info)
	if s.config.err != nil {
		return nil, fmt.Errorf("%s: %w", configFile, s.config.err)
	}
	if err := c.locateWeights(n.tape.Weights(), s.tensors); err != nil {
		return nil, fmt.Errorf("%s: %w", weightsFile, err)
	}
	e := n.encoder
	if _, ok := s.tensors[e.module(e.layers, e.names.query)+".weight"]; ok {
		return nil, fmt.Errorf("%s: there are more layers than the %d in %s; %s", weightsFile, e.layers, configFile, useSavedConfig)
	}
	return n, n.readTokenizer(s.files, &c.info)
}

func (n *transformer) readTokenizer(files Files, info *Info) error {
	tokenizer, err := tokenize.Load(files, info.Architecture)
	if err != nil {
		return err
	}
	if tokenizer.VocabSize() > n.encoder.vocabulary {
		return fmt.Errorf("the tokenizer has %d tokens, but the model has embeddings for %d; "+
			"use the tokenizer that the model was trained with", tokenizer.VocabSize(), n.encoder.vocabulary)
	}
	// A table may be padded to a round size, but not by much.
	if tokenizer.VocabSize() < n.encoder.vocabulary*95/100 {
		info.Warnings = append(info.Warnings, fmt.Sprintf("the tokenizer has only %d tokens, and the model has embeddings for %d; "+
			"check that the vocabulary is whole, and the one that the model was trained with", tokenizer.VocabSize(), n.encoder.vocabulary))
	}
	n.tokenizer = tokenizer
	if n.encoder.readsTypes() {
		n.types = n.encoder.types
	}
	info.MaxLength = n.encoder.maxTokens()
	return n.settleLengths(info)
}

func (n *transformer) encode(row []string, maxLength int) (encoding, error) {
	if n.encoder.everyToken {
		return n.encodeWords(row, maxLength)
	}
	return n.encodeTexts(row, maxLength)
}

func (n *transformer) bucket(tokens int) int { return graph.Padded(tokens) }

func (n *transformer) feed(b batch, masks *graph.Masks) []ort.Tensor {
	var inputs []ort.Tensor
	for _, name := range n.tape.Lookups() {
		numbers := make([]int64, 0, b.tokens())
		for _, p := range b {
			numbers = n.encoder.appendInput(numbers, name, p.text.symbols[:p.tokens()])
		}
		inputs = append(inputs, ort.Tensor{Shape: []int64{int64(len(numbers))}, Data: numbers})
	}
	return append(inputs, tensors(n.tape.Feed(b.lengths(), masks, b.maskKeys()))...)
}

func (n *transformer) forward(from graph.Checkpoint, target graph.Target) (graph.Program, error) {
	return n.tape.Forward(n.logits, n.features, from, target)
}

func (n *transformer) gradient(from graph.Checkpoint) graph.Program {
	return n.tape.Gradient(n.logits, from)
}
