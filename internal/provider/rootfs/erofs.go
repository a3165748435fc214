package rootfs

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"math/bits"
	"os"
	"path"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// This is the plainest form of EROFS: no compression, no inline data, and only
// 64-byte inodes. It is written here because go-erofs cannot make hard links,
// without which a busybox image grows a hundredfold, and spools every byte twice.
//
//	superblock | file contents, as they arrive | folders and link targets | inodes

const (
	erofsMagic       = 0xE0F5E1E2
	superblockOffset = 1024
	extendedInode    = 1
	slotsPerInode    = 2 // an inode's number counts 32-byte slots
	direntSize       = 12
)

type superblock struct {
	Magic     uint32
	_         [8]byte
	BlockBits uint8
	_         uint8
	Root      uint16
	Inodes    uint64
	_         [12]byte
	Blocks    uint32
	MetaBlock uint32
	_         [84]byte
}

type inode struct {
	Format   uint16
	_        uint16
	Mode     uint16
	_        uint16
	Size     uint64
	Block    uint32
	Serial   uint32
	UID, GID uint32
	Seconds  int64
	Nanos    uint32
	Links    uint32
	_        [16]byte
}

// kinds gives each type of file its bits in a mode and its code in a folder.
var kinds = map[byte]struct {
	mode uint16
	code uint8
}{
	tar.TypeReg:     {0o100000, 1},
	tar.TypeDir:     {0o040000, 2},
	tar.TypeFifo:    {0o010000, 5},
	tar.TypeSymlink: {0o120000, 7},
}

// WriteEROFS writes a folder of the merged layers to the empty file out, in one
// pass. Unless that is the root, no link in the layers may lead a file into it.
func WriteEROFS(ctx context.Context, out *os.File, layers []v1.Layer, folder string) error {
	// gVisor maps the file, so a block must be a whole page.
	w := &erofsWriter{out: bufio.NewWriterSize(out, 1<<20), blank: make([]byte, os.Getpagesize()), index: map[*File]int{}}
	if _, err := w.append(bytes.NewReader(w.blank)); err != nil {
		return err
	}
	tree, err := Merge(ctx, "unpacking the image", layers, func(header *tar.Header, content io.Reader) (int64, error) {
		if !strings.HasPrefix(path.Clean("/"+header.Name), strings.TrimSuffix(folder, "/")+"/") {
			return 0, nil
		}
		return w.append(content)
	})
	if err != nil {
		return err
	}
	top, _ := tree.Lookup(folder)
	if top == nil || top.Type != tar.TypeDir {
		return fmt.Errorf("the layers have no folder %s", folder)
	}
	// The first inode stays unused, since readdir takes number 0 for a deleted file.
	w.inodes = make([]inode, 1)
	root := w.refer(top)
	if err := w.writeTree(top, top); err != nil {
		return err
	}
	w.inodes[w.index[top]].Links-- // no folder names the root
	table, err := binary.Append(nil, binary.LittleEndian, w.inodes)
	if err != nil {
		return err
	}
	meta, err := w.append(bytes.NewReader(table))
	if err != nil {
		return err
	}
	if err := w.out.Flush(); err != nil {
		return err
	}
	return binary.Write(io.NewOffsetWriter(out, superblockOffset), binary.LittleEndian, superblock{
		Magic:     erofsMagic,
		BlockBits: uint8(bits.TrailingZeros(uint(len(w.blank)))),
		Root:      uint16(root),
		Inodes:    uint64(len(w.index)),
		Blocks:    uint32(w.blocks),
		MetaBlock: uint32(meta),
	})
}

type erofsWriter struct {
	out    *bufio.Writer
	blank  []byte // one block
	blocks int64  // written so far
	inodes []inode
	index  map[*File]int // into inodes
}

// append writes content in whole blocks and returns the number of the first.
func (w *erofsWriter) append(content io.Reader) (int64, error) {
	first, size := w.blocks, int64(len(w.blank))
	n, err := io.Copy(w.out, content)
	if err != nil {
		return 0, err
	}
	blocks := (n + size - 1) / size
	w.blocks += blocks
	_, err = w.out.Write(w.blank[:blocks*size-n])
	return first, err
}

// refer counts one more link to file, and returns its inode's number.
func (w *erofsWriter) refer(file *File) uint64 {
	i, known := w.index[file]
	if !known {
		i = len(w.inodes)
		w.index[file] = i
		w.inodes = append(w.inodes, inode{
			Format: extendedInode, Serial: uint32(i),
			Mode: kinds[file.Type].mode | file.Mode, UID: file.UID, GID: file.GID,
			Size: uint64(file.Size), Block: uint32(file.Content),
			Seconds: file.ModTime.Unix(), Nanos: uint32(file.ModTime.Nanosecond()),
		})
	}
	w.inodes[i].Links++
	return uint64(i * slotsPerInode)
}

// writeTree writes the folders and link targets at and under file.
func (w *erofsWriter) writeTree(file, parent *File) error {
	var data []byte
	switch file.Type {
	case tar.TypeSymlink:
		data = []byte(file.Target)
	case tar.TypeDir:
		data = w.listing(file, parent)
	default:
		return nil
	}
	block, err := w.append(bytes.NewReader(data))
	if err != nil {
		return err
	}
	node := &w.inodes[w.index[file]]
	node.Block, node.Size = uint32(block), uint64(len(data))
	for _, name := range slices.Sorted(maps.Keys(file.entries)) {
		if err := w.writeTree(file.entries[name].file, file); err != nil {
			return err
		}
	}
	return nil
}

// listing encodes a folder: sorted by name, each block holding its entries and then their names.
func (w *erofsWriter) listing(folder, parent *File) []byte {
	entries := maps.Clone(folder.entries)
	entries["."], entries[".."] = entry{file: folder}, entry{file: parent}
	var data []byte
	for names := slices.Sorted(maps.Keys(entries)); ; {
		count, used := 0, 0
		for count < len(names) && used+direntSize+len(names[count]) <= len(w.blank) {
			used += direntSize + len(names[count])
			count++
		}
		offset := count * direntSize
		for _, name := range names[:count] {
			file := entries[name].file
			data = binary.LittleEndian.AppendUint64(data, w.refer(file))
			data = binary.LittleEndian.AppendUint16(data, uint16(offset))
			data = append(data, kinds[file.Type].code, 0)
			offset += len(name)
		}
		data = append(data, strings.Join(names[:count], "")...)
		if names = names[count:]; len(names) == 0 {
			return data
		}
		data = append(data, w.blank[used:]...)
	}
}
