package signer

import (
	"io/fs"
	"net/http"
	"os"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"
)

// StatusPath is where the signer describes itself for clearwatch doctor. It needs no token, and tells no secret.
const StatusPath = "/status"

// Status is what doctor needs to know, and cannot see as another user.
type Status struct {
	Address common.Address `json:"address"`
	DID     string         `json:"did"`
	UID     int            `json:"uid"` // the user that the signer runs as
	// Files hold the key and its password. There are none if the key is upstream.
	Files []File `json:"files"`
}

// File says who can read a file.
type File struct {
	Path string      `json:"path"`
	Mode fs.FileMode `json:"mode"`
	UID  int         `json:"uid"`
	GID  int         `json:"gid"`
}

func (s *Signer) serveStatus(w http.ResponseWriter, _ *http.Request) {
	status := Status{Address: s.Key.Address(), DID: s.DID, UID: os.Getuid()}
	for _, path := range s.Files {
		file := File{Path: path, UID: -1, GID: -1}
		// Nobody can read a file that has been removed since the start.
		if info, err := os.Stat(path); err == nil {
			file.Mode = info.Mode().Perm()
			file.UID, file.GID = ownerOf(info)
		}
		status.Files = append(status.Files, file)
	}
	w.Header().Set("Content-Type", "application/json")
	// This fails only when the client is gone.
	_ = json.MarshalWrite(w, status)
}
