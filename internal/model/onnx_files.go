package model

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/calgrid/calgrid/internal/model/tokenize"
)

// exportFiles are the places of a user's own graph, the preferred one first.
var exportFiles = []string{"model.onnx", "onnx/model.onnx"}

// export returns the name of the user's own graph among the files, or "".
func (f Files) export() string {
	for _, name := range exportFiles {
		if f[name] != "" {
			return name
		}
	}
	return ""
}

// Choose gets a checkpoint's files: those of [Wanted] if calgrid can build the model, and
// else those of the user's own ONNX graph, if there is one. fetch shows pick the names on
// offer, and returns the paths of those that it picks. Only one set of weights is fetched.
func Choose(fetch func(pick func(names []string) []string) (map[string]string, error)) (Files, error) {
	both := false
	files, err := fetch(func(names []string) []string {
		built, exported := Wanted(names), wantedForExport(names)
		both = exported != nil && slices.Contains(names, configFile) && slices.ContainsFunc(built, func(name string) bool { return !describes(name) })
		switch {
		case both:
			return []string{configFile}
		case exported != nil:
			return exported
		}
		return built
	})
	if err != nil || !both {
		return files, err
	}
	// Inspect reports a configuration that cannot be read.
	if cfg, err := readConfig(files[configFile]); err == nil && readers[setting(cfg, "model_type", "")] == nil {
		return fetch(wantedForExport)
	}
	return fetch(Wanted)
}

// describes reports whether a file is the configuration or a part of the tokenizer.
func describes(name string) bool {
	return name == configFile || slices.Contains(tokenize.FileNames, name)
}

// wantedForExport returns nil if the names include no graph.
func wantedForExport(names []string) []string {
	for _, graph := range exportFiles {
		if slices.Contains(names, graph) {
			return slices.DeleteFunc(slices.Sorted(slices.Values(names)), func(name string) bool { return name != graph && !describes(name) })
		}
	}
	return nil
}

// findExport returns a folder's files if Choose picks its ONNX graph, and else nil.
func findExport(dir string) Files {
	files, err := Choose(func(pick func([]string) []string) (map[string]string, error) {
		entries, err := os.ReadDir(dir)
		var names []string
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		if _, err := os.Stat(filepath.Join(dir, exportFiles[1])); err == nil {
			names = append(names, exportFiles[1])
		}
		paths := map[string]string{}
		for _, name := range pick(names) {
			paths[name] = filepath.Join(dir, name)
		}
		return paths, err
	})
	if err != nil || !files.IsExport() {
		return nil
	}
	return files
}

// IsExport reports whether the files are those of the user's own ONNX graph.
func (f Files) IsExport() bool { return f.export() != "" && f[configFile] != "" }
