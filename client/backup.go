package client

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"
)

// BackupRequest says what a backup is to hold.
type BackupRequest struct {
	WithKey bool `json:"with_key,omitempty" doc:"Include vault.key, which opens every stored credential. A key in HANGAR_VAULT_KEY is never included"`
}

// KeyPlace says where the vault's key is, for a backup.
type KeyPlace string

// The places.
const (
	KeyInBackup  KeyPlace = "backup"
	KeyInFile    KeyPlace = "file"    // only in the data folder's vault.key
	KeyInSetting KeyPlace = "setting" // only in HANGAR_VAULT_KEY
	NoKey        KeyPlace = "none"
)

// Backup describes a backup, which is a gzipped tar archive. It is the JSON of the first file there.
type Backup struct {
	Format    int       `json:"format"`
	Version   string    `json:"version"` // of the server that made it
	CreatedAt time.Time `json:"created_at"`
	VaultKey  KeyPlace  `json:"vault_key"`
	// Live names the sandboxes that ran or were paused. It has only their saved work.
	Live []string `json:"live,omitempty"`
	// Unsaved names those of them whose work could not be saved just then. It has their last save.
	Unsaved []string `json:"unsaved,omitempty"`
	// Strangers is what the data folder held that is not hangar's, and was left out.
	Strangers []string `json:"strangers,omitempty"`
}

// Backup writes a backup of the whole installation to file, and checks that all of it arrived. It is for admins.
func (c *Client) Backup(ctx context.Context, request BackupRequest, file io.Writer) (*Backup, error) {
	answer, err := c.sendJSON(ctx, http.MethodPost, "/api/backup", request)
	if err != nil {
		return nil, err
	}
	defer answer.Close()
	backup, err := readBackup(io.TeeReader(answer, file))
	if err != nil {
		return nil, fmt.Errorf("receiving the backup: %w", err)
	}
	return backup, nil
}

func readBackup(file io.Reader) (*Backup, error) {
	unpacked, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	archive := tar.NewReader(unpacked)
	if _, err := archive.Next(); err != nil {
		return nil, err
	}
	var backup Backup
	if err := json.NewDecoder(archive).Decode(&backup); err != nil {
		return nil, err
	}
	_, err = io.Copy(io.Discard, unpacked) // its checksum is at the end
	return &backup, err
}

// Restored says what `hangar restore` did.
type Restored struct {
	Backup  Backup `json:"backup"`
	DataDir string `json:"data_dir"`
	// Stopped names the sandboxes that ran or were paused, and start from their saved work at their next use.
	Stopped []string `json:"stopped,omitempty"`
	// Original is the id of the installation that was backed up. The restored one has another.
	Original string `json:"original"`
	// Left is what the original had outside its data folder, each as a kind and an id. The restored one never touches it.
	Left []string `json:"left,omitempty"`
	// Jobs and Schedules count those that go on at the first start.
	Jobs      int `json:"jobs"`
	Schedules int `json:"schedules"`
	// ForPostgres: the first start moves the rows into HANGAR_DATABASE_URL.
	ForPostgres bool `json:"for_postgres,omitempty"`
}
