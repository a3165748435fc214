package checkout

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/git"
	"github.com/hangar/hangar/internal/progress"
)

// The server speaks the LFS batch API itself: git-lfs would follow whatever
// address an answer names, unchecked, and would be one more thing to install.

const (
	lfsType      = "application/vnd.git-lfs+json"
	lfsBatch     = 100 // objects in one request
	lfsDownloads = 8   // at once
	maxLFSAnswer = 4 << 20
)

// lfsAction is an address, with the headers that it wants.
type lfsAction struct {
	Href   string            `json:"href"`
	Header map[string]string `json:"header"`
}

type lfsObject struct {
	OID     string
	Actions struct{ Download lfsAction }
	Error   struct{ Message string }
}

// downloadLFS stores as many of the files as it can, and returns the first failure.
func (g *gatherer) downloadLFS(ctx context.Context, m *module, cache store, wanted []git.Pointer) error {
	ctx, cancel := context.WithTimeoutCause(ctx, fetchTimeout, errors.New("the download took more than an hour"))
	defer cancel()
	settings, _ := cache.Settings(ctx, "--no-includes", "--blob", m.StartWork+":.lfsconfig") // most repos have none
	server, err := g.findLFSServer(ctx, cache, m.Origin, settings["lfs.url"])
	if err != nil {
		return err
	}
	var done, total int64
	for _, p := range wanted {
		if total += p.Size; total > git.MaxPack {
			return git.TooLarge("the size of the LFS files", git.MaxPack)
		}
	}
	var downloads errgroup.Group
	downloads.SetLimit(lfsDownloads)
	for batch := range slices.Chunk(wanted, lfsBatch) {
		objects, err := server.batch(ctx, batch)
		if err != nil {
			_ = downloads.Wait()
			return err
		}
		for _, p := range batch {
			downloads.Go(func() error { return server.download(ctx, p, objects[p.OID]) })
			progress.Report(ctx, progress.Update{Detail: "fetching LFS files", Done: done, Total: total})
			done += p.Size
		}
	}
	return downloads.Wait()
}

// lfsServer is where one repo's LFS files are.
type lfsServer struct {
	*gatherer
	cache    store
	endpoint lfsAction
}

func (g *gatherer) findLFSServer(ctx context.Context, cache store, origin, configured string) (*lfsServer, error) {
	if origin == "" && configured == "" {
		return nil, fault.Invalid.Errorf("it is not in the clone, which has no remote to ask").Hint("Run `git lfs pull` there.")
	}
	address := configured
	if address == "" {
		address = origin
	}
	u, err := git.ParseURL(address)
	if err != nil {
		return nil, err
	}
	server := &lfsServer{gatherer: g, cache: cache, endpoint: lfsAction{Href: u.String()}}
	if u.Scheme == "ssh" {
		return server, server.authenticate(ctx, u)
	}
	if configured == "" {
		server.endpoint.Href = strings.TrimSuffix(u.String(), ".git") + ".git/info/lfs"
	}
	return server, nil
}

// authenticate asks an ssh remote for its LFS server and a token.
func (s *lfsServer) authenticate(ctx context.Context, u git.URL) error {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	from, err := s.reach(ctx, u)
	if err != nil {
		return err
	}
	repo, err := from.git(ctx, s.cache.Repo)
	if err != nil {
		return err
	}
	args := []string{"-c", `eval "$GIT_SSH_COMMAND" '"$@"'`, "ssh"}
	if u.Port != "" {
		args = append(args, "-p", u.Port)
	}
	if u.User != "" {
		args = append(args, "-l", u.User)
	}
	quoted := "'" + strings.ReplaceAll(u.Path, "'", `'\''`) + "'"
	ssh := exec.CommandContext(ctx, "sh", append(args, u.Host, "git-lfs-authenticate "+quoted+" download")...)
	var answer bytes.Buffer
	ssh.Env, ssh.Stdout = repo.Env, git.LimitWriter(&answer, maxLFSAnswer, "the answer")
	ssh.SysProcAttr, ssh.WaitDelay = &syscall.SysProcAttr{Setsid: true}, time.Second
	if err := ssh.Run(); err != nil {
		return fmt.Errorf("git-lfs-authenticate on %s: %w", u.Host, err)
	}
	return json.Unmarshal(answer.Bytes(), &s.endpoint)
}

func (s *lfsServer) batch(ctx context.Context, pointers []git.Pointer) (map[string]lfsObject, error) {
	var asked []git.Pointer
	for _, p := range pointers {
		asked = append(asked, git.Pointer{OID: p.OID, Size: p.Size})
	}
	body, err := json.Marshal(map[string]any{"operation": "download", "transfers": []string{"basic"}, "objects": asked})
	if err != nil {
		return nil, err
	}
	content, err := s.request(ctx, lfsAction{Href: strings.TrimRight(s.endpoint.Href, "/") + "/objects/batch", Header: s.endpoint.Header}, body)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	var answer struct{ Objects []lfsObject }
	if err := json.NewDecoder(io.LimitReader(content, maxLFSAnswer)).Decode(&answer); err != nil {
		return nil, fmt.Errorf("reading the LFS server's answer: %w", err)
	}
	objects := map[string]lfsObject{}
	for _, object := range answer.Objects {
		objects[object.OID] = object
	}
	return objects, nil
}

func (s *lfsServer) download(ctx context.Context, p git.Pointer, object lfsObject) error {
	if object.Actions.Download.Href == "" {
		return fault.Failed.Errorf("the LFS server does not offer it (%.200s)", object.Error.Message).Hint("Run `git lfs push --all` in a clone that has it.")
	}
	content, err := s.request(ctx, object.Actions.Download, nil)
	if err != nil {
		return err
	}
	defer content.Close()
	return p.Store(s.cache.lfs(), content)
}

// request GETs, or POSTs body. It checks the address of every redirect, and
// signs in to a host that asks with the credential stored for that host.
func (s *lfsServer) request(ctx context.Context, action lfsAction, body []byte) (io.ReadCloser, error) {
	var credential *url.Userinfo
	for range 6 {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, action.Href, bytes.NewReader(body))
		if err != nil || request.URL.Scheme != "https" && request.URL.Scheme != "http" {
			return nil, errors.New("the LFS server named an address that is not https")
		}
		u, err := git.ParseURL(request.URL.Scheme + "://" + request.URL.Host + "/lfs")
		if err != nil {
			return nil, err
		}
		u.Path = request.URL.Path
		from, err := s.reach(ctx, u)
		if err != nil {
			return nil, err
		}
		if body != nil {
			request.Method = http.MethodPost
			request.Header = http.Header{"Accept": {lfsType}, "Content-Type": {lfsType}}
		}
		for name, value := range action.Header {
			request.Header.Set(name, value)
		}
		if credential != nil {
			password, _ := credential.Password()
			request.SetBasicAuth(credential.Username(), password)
		}
		response, err := from.transport().RoundTrip(request)
		if err != nil {
			return nil, err
		}
		if response.StatusCode == http.StatusOK {
			return response.Body, nil
		}
		_ = response.Body.Close()
		if next, err := response.Location(); err == nil && response.StatusCode/100 == 3 {
			if action.Href = next.String(); next.Host != request.URL.Host {
				action.Header, credential = nil, nil
			}
			continue
		}
		if response.StatusCode == http.StatusUnauthorized && credential == nil {
			if credential = from.credential(ctx, s.cache); credential != nil {
				continue
			}
		}
		return nil, fmt.Errorf("%s answered with status %d", u.Host, response.StatusCode)
	}
	return nil, errors.New("the LFS server redirects too often")
}

// transport makes one request to r's checked addresses.
func (r *remote) transport() *http.Transport {
	dialer := net.Dialer{Timeout: 30 * time.Second}
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true,
		TLSHandshakeTimeout: listTimeout, ResponseHeaderTimeout: listTimeout,
		DialContext: func(ctx context.Context, network, address string) (conn net.Conn, err error) {
			host, port, _ := net.SplitHostPort(address)
			if len(r.pinned) == 0 || !strings.EqualFold(host, r.Host) { // the latter is a proxy
				return dialer.DialContext(ctx, network, address)
			}
			for _, addr := range r.pinned {
				if conn, err = dialer.DialContext(ctx, network, net.JoinHostPort(addr.String(), port)); err == nil {
					break
				}
			}
			return conn, err
		},
	}
}

// credential returns what git would sign in to r with, or nil.
func (r *remote) credential(ctx context.Context, cache store) *url.Userinfo {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	repo, err := r.git(ctx, cache.Repo)
	if err != nil {
		return nil
	}
	out, err := repo.Feed(ctx, "protocol="+r.Scheme+"\nhost="+r.Authority()+"\n\n", "credential", "fill")
	if err != nil {
		return nil
	}
	fields := map[string]string{}
	for line := range strings.SplitSeq(out, "\n") {
		name, value, _ := strings.Cut(line, "=")
		fields[name] = value
	}
	return url.UserPassword(fields["username"], fields["password"])
}
