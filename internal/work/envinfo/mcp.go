package envinfo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/fleet/keyring"
	"github.com/hangar/hangar/internal/fleet/sandbox"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/version"
)

// newMCPServer returns the one server of every sandbox.
func newMCPServer(a answers) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "hangar-env", Version: version.Current}, &mcp.ServerOptions{
		Instructions: "Says what this sandbox has and may reach, and asks its owner for a blocked host or a missing secret.",
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}, // the list never changes
	})
	reads, adds := &mcp.ToolAnnotations{ReadOnlyHint: true}, &mcp.ToolAnnotations{IdempotentHint: true, DestructiveHint: new(false)}
	addTool(server, a.keys, a.status, &mcp.Tool{
		Name: "status", Annotations: reads,
		Description: "Describe this sandbox: its repo, its verify command, the names of its secrets, each process's health, " +
			"any failure of set-up, the hosts that it may reach, and those lately refused.",
	})
	addTool(server, a.keys, a.checkHost, &mcp.Tool{
		Name: "check_host", Annotations: reads,
		Description: "Say whether this sandbox may reach a host, by which rule, and what to do if not. It connects to nothing.",
	})
	addTool(server, a.keys, a.ask, &mcp.Tool{
		Name: "request", Annotations: adds,
		Description: "Ask this sandbox's owner for a host (egress) or for a variable that holds a secret. A person decides, and may take a while, " +
			"so go on with what you can. Never give a secret's value, and don't ask again for what was denied.",
	})
	type listing struct {
		Requests []link.Request `json:"requests"`
	}
	addTool(server, a.keys, func(ctx context.Context, d sandbox.Dossier, none link.None) (listing, error) {
		requests, err := a.listRequests(ctx, d, none)
		return listing{requests}, err
	}, &mcp.Tool{
		Name: "list_requests", Annotations: reads,
		Description: "List this sandbox's requests, each pending, approved or denied. An approved host works at once. " +
			"An approved secret is a variable in your next turn, and in a process that `hangar-agent svc` starts or restarts.",
	})
	return server
}

func addTool[In, Out any](server *mcp.Server, keys *keyring.Keyring, q question[In, Out], tool *mcp.Tool) {
	mcp.AddTool(server, tool, func(ctx context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, Out, error) {
		out, err := q.put(ctx, keys, in)
		if err != nil {
			err = errors.New(strings.TrimSpace(err.Error() + "\n" + fault.HintOf(err)))
		}
		return nil, out, err
	})
}

// mcpHandler gives each call a session of its own, so there is none to lose. It is not MCP's HTTP
// transport, whose headers would take a relay that follows the protocol from version to version.
func mcpHandler(a answers) http.HandlerFunc {
	server := sync.OnceValue(func() *mcp.Server { return newMCPServer(a) })
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, link.MaxMCPMessage))
		message, _ := jsonrpc.DecodeMessage(body)
		if call, ok := message.(*jsonrpc.Request); err != nil || !ok || !call.IsCall() {
			http.Error(w, "that is not a JSON-RPC call", http.StatusBadRequest)
		} else if err := answerCall(r.Context(), server(), call, w); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	}
}

// answerCall writes each message as a line, the answer last.
func answerCall(ctx context.Context, server *mcp.Server, call *jsonrpc.Request, w io.Writer) error {
	var state mcp.ServerSessionState
	if call.Method != "initialize" {
		state = mcp.ServerSessionState{InitializeParams: &mcp.InitializeParams{}, InitializedParams: &mcp.InitializedParams{}}
	}
	near, far := mcp.NewInMemoryTransports()
	session, err := server.Connect(ctx, far, &mcp.ServerSessionOptions{State: &state})
	if err != nil {
		return err
	}
	defer session.Close()
	conn, err := near.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.Write(ctx, call); err != nil {
		return err
	}
	for {
		message, err := conn.Read(ctx)
		if err != nil {
			return err
		}
		line, err := jsonrpc.EncodeMessage(message)
		if err == nil {
			_, err = fmt.Fprintf(w, "%s\n", line)
		}
		if _, last := message.(*jsonrpc.Response); last || err != nil {
			return err
		}
	}
}
