package local

import (
	"hash/crc32"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// checksum tells a file from a damaged or a different one. It guards against
// accident alone, and so can be what a processor computes as fast as it reads.
type checksum struct {
	Size int64  `json:"size"`
	CRC  uint32 `json:"crc"`
}

func checksumOf(content io.Reader) (checksum, error) {
	hash := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	// The wrapper hides WriteTo, which would bring a smaller buffer.
	size, err := io.CopyBuffer(hash, struct{ io.Reader }{content}, make([]byte, 256<<10))
	return checksum{size, hash.Sum32()}, err
}

const (
	maxChecksums = 1024
	// clockTick is how soon after one write a second may leave a file's times as they were.
	clockTick = 10 * time.Millisecond
)

// checksums reads a file again only once it has changed. Its zero value is ready for use.
type checksums struct {
	mu    sync.Mutex
	known map[fileVersion]checksum
}

// fileVersion holds the time of the last change, which unlike that of modification cannot be set back.
type fileVersion struct {
	device, inode uint64
	size          int64
	changed       unix.Timespec
}

func (c *checksums) of(path string) (checksum, error) {
	file, err := os.Open(path)
	if err != nil {
		return checksum{}, err
	}
	defer file.Close()
	var stat unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &stat); err != nil {
		return checksum{}, err
	}
	version := fileVersion{stat.Dev, stat.Ino, stat.Size, stat.Ctim}
	c.mu.Lock()
	sum, known := c.known[version]
	c.mu.Unlock()
	if known {
		return sum, nil
	}
	if sum, err = checksumOf(file); err != nil || time.Since(time.Unix(stat.Ctim.Unix())) < clockTick {
		return sum, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.known == nil || len(c.known) == maxChecksums {
		c.known = map[fileVersion]checksum{}
	}
	c.known[version] = sum
	return sum, nil
}
