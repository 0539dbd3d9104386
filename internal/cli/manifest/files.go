package manifest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Scan reads files, the manifests below directories, and for "-" standard input. Each is read once, however
// often it is named. It hands each object to a function and keeps none, and returns what could not be read.
func Scan(paths []string, stdin io.Reader, visit func(Object)) []Remark {
	in := &reader{visit: visit}
	seen := map[string]bool{}
	for _, path := range paths {
		if path == "-" {
			in.read("stdin", stdin)
			continue
		}
		for _, file := range in.files(path) {
			if !seen[filepath.Clean(file)] {
				seen[filepath.Clean(file)] = true
				in.open(file)
			}
		}
	}
	return in.problems
}

func (in *reader) files(root string) (files []string) {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return []string{root}
	}
	// Unlike filepath.WalkDir, this follows a root that is a link. The function returns no error.
	_ = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(root, name)
		hidden := name != "." && strings.HasPrefix(filepath.Base(name), ".")
		switch {
		case err != nil:
			in.unreadable(path, err)
		case hidden && entry.IsDir():
			return fs.SkipDir
		case !hidden && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
			// Opening a pipe would block.
			if info, err := os.Stat(path); err != nil || info.Mode().IsRegular() {
				files = append(files, path)
			}
		}
		return nil
	})
	return files
}

func (in *reader) open(path string) {
	file, err := os.Open(path) //nolint:gosec // the user names the file
	if err != nil {
		in.unreadable(path, err)
		return
	}
	defer file.Close()
	in.read(path, file)
}

func (in *reader) read(name string, source io.Reader) {
	data, err := io.ReadAll(io.LimitReader(source, MaxBytes+1))
	if err != nil {
		in.unreadable(name, err)
		return
	}
	in.parse(name, data)
}

func (in *reader) unreadable(name string, err error) {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	in.problems = append(in.problems, Remark{File: name, Message: fmt.Sprintf("cannot be read: %v; check the path and its permissions", err)})
}
