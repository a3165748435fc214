package egress

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/hangar/hangar/internal/netpolicy"
)

const (
	maxLine = 32 << 10
	maxHead = 64 << 10
)

// These admit only what every server reads the same way. Were hangar and the
// host to disagree on where a request ends, another could hide in it. net/http
// is more lenient, and would not hand back the bytes as they were sent.
var (
	requestLine = regexp.MustCompile(`^([A-Z_-]+) ([^\x00-\x20\x7f]+) (HTTP/1\.[01])$`)
	headerLine  = regexp.MustCompile(`^([!#$%&'*+.^_|~\w-]+):([^\x00-\x08\x0a-\x1f\x7f]*)$`)
)

// request is the head of a plain HTTP request.
type request struct {
	method, target, version string
	lines                   []string // the header as sent
	header                  http.Header
}

// atRequest says whether HTTP comes next, on a port where anything may.
func (in *inspector) atRequest() bool {
	return in.startsWith("GET ", "HEAD ", "POST ", "PUT ", "PATCH ", "DELETE ", "OPTIONS ", "TRACE ", "CONNECT ") && in.atRequestLine()
}

// atRequestLine waits for a whole line. One that is too long counts as HTTP.
func (in *inspector) atRequestLine() bool {
	for seen := 0; ; {
		ahead, err := in.from.Peek(max(seen+1, in.from.Buffered()))
		if end := bytes.IndexByte(ahead[seen:], '\n'); end >= 0 {
			return bytes.Contains(bytes.ToUpper(ahead[:seen+end]), []byte("HTTP/"))
		}
		if err != nil {
			return errors.Is(err, bufio.ErrBufferFull)
		}
		seen = len(ahead)
	}
}

// passRequests checks every request on a connection, not the first alone.
func (in *inspector) passRequests() error {
	for {
		r, err := in.readRequest()
		if err != nil {
			return err
		}
		if err := in.passRequest(r); err != nil {
			return err
		}
		if r.header.Get("Upgrade") != "" && in.switched() {
			return in.passRest()
		}
	}
}

// switched says whether the client has left HTTP after asking to upgrade. The
// host may have declined, so on a strict port only what cannot be a request
// counts: a WebSocket frame, whose mask bit is in no method's name.
func (in *inspector) switched() bool {
	if !in.strict() {
		return !in.atRequest()
	}
	ahead, err := in.from.Peek(2)
	return err == nil && in.to.proxy == nil && ahead[0] != '\r' && ahead[0] != '\n' && ahead[1]&0x80 != 0
}

func (in *inspector) readRequest() (*request, error) {
	const neither = "what it sent is neither TLS nor HTTP/1"
	var line string
	for line == "" {
		// A binary protocol might never send the end of a line.
		first, err := in.from.Peek(1)
		if err != nil {
			return nil, err
		}
		if c := first[0]; c != '\r' && c != '\n' && (c < 'A' || c > 'Z') {
			return nil, in.refuse(neither)
		}
		if line, err = in.readLine(); err != nil {
			return nil, err
		}
	}
	parts := requestLine.FindStringSubmatch(line)
	if parts == nil {
		return nil, in.refuse(neither)
	}
	r := &request{method: parts[1], target: parts[2], version: parts[3]}
	var err error
	r.lines, r.header, err = in.readHeader()
	return r, err
}

func (in *inspector) readLine() (string, error) {
	line, err := in.from.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		return "", in.refuse("a line of its HTTP request is over 32 KiB")
	}
	return strings.TrimSuffix(strings.TrimSuffix(string(line), "\n"), "\r"), err
}

func (in *inspector) readHeader() (lines []string, header http.Header, err error) {
	header = http.Header{}
	for size := 0; size <= maxHead; {
		line, err := in.readLine()
		if err != nil || line == "" {
			return lines, header, err
		}
		parts := headerLine.FindStringSubmatch(line)
		if parts == nil {
			return nil, nil, in.refuse("its HTTP request has a malformed header")
		}
		header.Add(parts[1], strings.Trim(parts[2], " \t"))
		lines = append(lines, line+"\r\n")
		size += len(line) + 2
	}
	return nil, nil, in.refuse("the header of its HTTP request is over 64 KiB")
}

func (in *inspector) passRequest(r *request) error {
	if err := in.checkHost(r); err != nil {
		return err
	}
	length, chunked, ok := r.framing()
	if !ok {
		return in.refuse("the length of its HTTP request is ambiguous")
	}
	target, authorization := r.target, ""
	if in.to.proxy != nil {
		// The host would echo a TRACE, with the password if the proxy passed it on.
		if target[0] != '/' || r.method == http.MethodTrace {
			return in.refuse("this request cannot go through the server's proxy")
		}
		target = "http://" + strings.TrimSuffix(netpolicy.HostPort(in.host, in.port), ":80") + target
		authorization = proxyAuthorization(in.to.proxy)
	}
	head := r.method + " " + target + " " + r.version + "\r\n" + authorization + strings.Join(r.lines, "") + "\r\n"
	if _, err := io.WriteString(in.to, head); err != nil {
		return err
	}
	if chunked {
		return in.passChunks()
	}
	_, err := io.CopyN(in.to, in.from, length)
	return err
}

func (in *inspector) checkHost(r *request) error {
	if r.method == http.MethodConnect {
		return in.refuse("CONNECT would make the host a proxy")
	}
	if len(r.header["Host"]) > 1 {
		return in.refuse("its HTTP request has more than one Host")
	}
	authorities := []string{r.header.Get("Host")}
	if r.target[0] != '/' && r.target != "*" {
		u, err := url.Parse(r.target)
		if err != nil || u.Host == "" || u.User != nil {
			return in.refuse("its HTTP request has a malformed target")
		}
		authorities = append(authorities, u.Host)
	}
	for _, authority := range authorities {
		if host, port, err := net.SplitHostPort(authority); err == nil && host != "" && strings.Trim(port, "0123456789") == "" {
			authority = host
		}
		if err := in.checkName(authority, "HTTP Host"); err != nil {
			return err
		}
	}
	return nil
}

// framing says how the body ends, if the request says so in exactly one way.
func (r *request) framing() (length int64, chunked, ok bool) {
	lengths, codings := r.header["Content-Length"], r.header["Transfer-Encoding"]
	switch {
	case len(lengths)+len(codings) > 1:
		return 0, false, false
	case len(codings) == 1:
		return 0, true, strings.EqualFold(codings[0], "chunked") && len(codings[0]) == len("chunked") && r.version == "HTTP/1.1"
	case len(lengths) == 1:
		n, err := strconv.ParseUint(lengths[0], 10, 63)
		return int64(n), false, err == nil
	}
	return 0, false, true
}

// passChunks writes the chunks anew, so that the host sees only plain ones.
func (in *inspector) passChunks() error {
	if _, err := io.Copy(httputil.NewChunkedWriter(in.to), httputil.NewChunkedReader(in.from)); err != nil {
		return err
	}
	trailer, _, err := in.readHeader()
	if err == nil {
		_, err = io.WriteString(in.to, "0\r\n"+strings.Join(trailer, "")+"\r\n")
	}
	return err
}
