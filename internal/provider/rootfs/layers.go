package rootfs

import (
	"bufio"
	"context"
	"fmt"
	"io"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/hangar/hangar/internal/progress"
)

// reportEvery is the number of bytes between two reports of progress.
const reportEvery = 4 << 20

// Merge applies layers, lowest first, and reports the bytes read under the name of activity.
func Merge(ctx context.Context, activity string, layers []v1.Layer, keep Keep) (*Tree, error) {
	tree := NewTree(keep)
	meter := &meter{ctx: ctx, activity: activity}
	for i, layer := range layers {
		content, err := layer.Uncompressed()
		if err == nil {
			meter.from = content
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
}

func (m *meter) Read(p []byte) (int, error) {
	if m.ctx.Err() != nil {
		return 0, context.Cause(m.ctx)
	}
	if m.done >= m.next {
		m.next = m.done + reportEvery
		progress.Report(m.ctx, progress.Update{Detail: fmt.Sprintf("%s (%d MB)", m.activity, m.done/1e6)})
	}
	n, err := m.from.Read(p)
	m.done += int64(n)
	return n, err
}
