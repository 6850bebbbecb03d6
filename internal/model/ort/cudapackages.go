package ort

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// nvidiaComponents gives, for each library, the middle of the name of the pip package that holds it.
var nvidiaComponents = map[string]string{
	"libcudart":   "cuda-runtime",
	"libcublas":   "cublas",
	"libcublasLt": "cublas",
	"libcudnn":    "cudnn",
	"libcufft":    "cufft",
	"libcurand":   "curand",
	"libnvrtc":    "cuda-nvrtc",
}

// An nvidiaPackage is one of NVIDIA's pip packages.
type nvidiaPackage struct {
	name   string
	folder string // of its libraries, within the folder that it is installed in
}

// packageOf follows NVIDIA's naming. From CUDA 13, the toolkit's packages have no
// version in their names and share a folder; cuDNN is not part of the toolkit.
func packageOf(component string, cuda int) nvidiaPackage {
	if cuda >= 13 && component != "cudnn" {
		return nvidiaPackage{"nvidia-" + component, fmt.Sprintf("nvidia/cu%d/lib", cuda)}
	}
	return nvidiaPackage{fmt.Sprintf("nvidia-%s-cu%d", component, cuda), "nvidia/" + strings.ReplaceAll(component, "-", "_") + "/lib"}
}

// provides also looks for pip's record of the package, since cuDNN has the same
// file name and folder for every version of CUDA.
func (p nvidiaPackage) provides(library, site string) bool {
	records, _ := fs.Glob(os.DirFS(site), strings.ReplaceAll(p.name, "-", "_")+"-*.dist-info") // fails only on a bad pattern
	return len(records) > 0 && isFile(filepath.Join(site, p.folder, library))
}

// supplyCommands puts the missing NVIDIA libraries on the loader's path. It takes what the
// active Python has, as PyTorch brings most of them. The rest go into calgrid's
// cache, where they cannot disturb the versions that PyTorch pins.
func supplyCommands(ctx context.Context, needs []dependency, cuda int) []string {
	cache, err := os.UserCacheDir()
	if err != nil || cuda == 0 {
		return nil
	}
	target := filepath.Join(cache, "calgrid", fmt.Sprintf("cuda%d", cuda))
	sites := append(pythonPath(ctx), target)

	var folders, requirements []string
	mustInstall := false
	for _, d := range needs {
		component, fromNVIDIA := nvidiaComponents[d.stem()]
		if !fromNVIDIA {
			continue
		}
		p := packageOf(component, cuda)
		// Installing empties the target, so what it provides now must be named again.
		required := p.provides(d.name, target)
		if d.path == "" {
			site := target
			if i := slices.IndexFunc(sites, func(site string) bool { return p.provides(d.name, site) }); i >= 0 {
				site = sites[i]
			} else {
				required, mustInstall = true, true
			}
			folders = appendNew(folders, filepath.Join(site, p.folder))
		}
		if required {
			requirements = appendNew(requirements, fmt.Sprintf("%s~=%d.0", p.name, d.major()))
		}
	}

	var commands []string
	if mustInstall {
		commands = append(commands, "python3 -m pip install --upgrade --target "+shellWord(target)+" "+strings.Join(requirements, " "))
	}
	if len(folders) > 0 {
		// An empty entry in the variable would mean the working directory.
		commands = append(commands, "export LD_LIBRARY_PATH="+shellWord(strings.Join(folders, ":"))+"${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}")
	}
	return commands
}

var plainWord = regexp.MustCompile(`^[\w/.:+-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
