package model

import (
	"errors"
	"fmt"
	"slices"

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

// transformer is the network of a Hugging Face classifier or tagger. Its symbols begin
// with one for each token: the type in the upper half and the id in the lower.
type transformer struct {
	encoder   encoder
	tokenizer *tokenize.Tokenizer
	tape      graph.Tape
	features  graph.Value
	logits    graph.Value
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
	s.config.refuseVariants(outputs)
	n := &transformer{encoder: a.encoder(s.config)}
	n.encoder.everyToken = c.info.Tagger
	features := n.encoder.record(&n.tape)
	if !c.info.Tagger {
		features = a.pool(&n.tape, features, n.encoder.width)
	}
	n.features = n.tape.Dropout(features)
	n.logits = n.tape.Linear(n.features, head, outputs)
	if outputs == 1 {
		n.logits, c.info.Labels = n.tape.PrependZero(n.logits), s.config.twoLabels()
		c.info.Warnings = append(c.info.Warnings, fmt.Sprintf("the model has one output, which is read as the log-odds of %q against %q; "+
			"if it is a regression's score, its probabilities mean nothing", c.info.Labels[1], c.info.Labels[0]))
	} else {
		c.info.Labels = s.config.labels(outputs)
	}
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
	info.MinLength = tokenizer.SpecialTokens(true) + 2
	info.MaxLength = n.encoder.maxTokens()
	if limit := tokenizer.ModelMaxLength(); limit > 0 {
		info.MaxLength = min(info.MaxLength, limit)
	}
	if info.MaxLength < info.MinLength {
		return fmt.Errorf("the model takes only %d tokens; check max_position_embeddings in %s and model_max_length in tokenizer_config.json",
			info.MaxLength, configFile)
	}
	return nil
}

func (n *transformer) encode(row []string, maxLength int) (encoding, error) {
	if n.encoder.everyToken {
		return n.encodeWords(row, maxLength)
	}
	if len(row) != 1 && len(row) != 2 {
		return encoding{}, fmt.Errorf("there are %d texts; a model takes one, or a pair", len(row))
	}
	if least := n.tokenizer.SpecialTokens(len(row) == 2) + len(row); maxLength < least {
		return encoding{}, fmt.Errorf("max_length %d leaves no room for text; make it at least %d", maxLength, least)
	}
	return n.encodeTokens(n.tokenizer.Encode(row, maxLength))
}

func (n *transformer) encodeTokens(tokens tokenize.Encoding) (encoding, error) {
	if len(tokens.IDs) == 0 {
		return encoding{}, errors.New("the text has no tokens and the tokenizer adds none; remove the row")
	}
	if n.encoder.readsTypes() && int(slices.Max(tokens.TypeIDs)) >= n.encoder.types {
		return encoding{}, fmt.Errorf("type_vocab_size in %s is %d, too few token types for this row; join a pair into one text", configFile, n.encoder.types)
	}
	symbols := make([]uint64, len(tokens.IDs))
	for i, id := range tokens.IDs {
		symbols[i] = uint64(tokens.TypeIDs[i])<<32 | uint64(id)
	}
	return encoding{symbols: symbols, tokens: len(symbols), truncated: tokens.Truncated}, nil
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
