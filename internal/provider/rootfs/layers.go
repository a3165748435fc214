package rootfs

import (
	"bufio"
	"context"
	"fmt"
	"io"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/progress"
)

// reportEvery is the number of bytes between two reports of progress.
const reportEvery = 4 << 20

// Real images unpack to two to five times their size. Zeros give a thousand.
const (
	maxRatio  = 100
	freeBytes = 512 << 20
	// EntryCost is the disk that the smallest file takes.
	EntryCost = 4 << 10
)

// CheckRatio refuses a decompression bomb.
func CheckRatio(unpacked, packed int64) error {
	if unpacked > freeBytes+maxRatio*packed {
		return fault.Invalid.Errorf("it unpacks to more than %d MiB plus %d times its size", freeBytes>>20, maxRatio).
			Hint("Leave large empty files out of the image, and make them when the sandbox starts.")
	}
	return nil
}

// Merge applies layers, lowest first, and reports the bytes read under the name of activity.
func Merge(ctx context.Context, activity string, layers []v1.Layer, keep Keep) (*Tree, error) {
	tree := NewTree(keep)
	meter := &meter{ctx: ctx, activity: activity}
	for i, layer := range layers {
		size, err := layer.Size()
		var content io.ReadCloser
		if err == nil {
			content, err = layer.Uncompressed()
		}
		if err == nil {
			tree.packed += size
			meter.from, meter.packed = content, tree.packed
			err = tree.Apply(bufio.NewReaderSize(meter, 256<<10))
			_ = content.Close()
		}
		if err != nil {
			return nil, fmt.Errorf("layer %d of %d: %w", i+1, len(layers), err)
		}
	}
	return tree, nil
}

// meter counts unpacked bytes, of which no manifest gives the total.
type meter struct {
	ctx        context.Context
	activity   string
	from       io.Reader
	done, next int64
	packed     int64
}

func (m *meter) Read(p []byte) (int, error) {
	if m.ctx.Err() != nil {
		return 0, context.Cause(m.ctx)
	}
	// Headers and padding are bytes too, though they make no file.
	if err := CheckRatio(m.done, m.packed); err != nil {
		return 0, err
	}
	if m.done >= m.next {
		m.next = m.done + reportEvery
		progress.Report(m.ctx, progress.Update{Detail: fmt.Sprintf("%s (%d MB)", m.activity, m.done/1e6)})
	}
	n, err := m.from.Read(p)
	m.done += int64(n)
	return n, err
}
