package host_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentpkg/agentpkg/internal/testenv"
	"github.com/agentpkg/agentpkg/internal/testmcp"
	"github.com/agentpkg/agentpkg/internal/wire"
	"github.com/agentpkg/agentpkg/mcpconfig"
	"github.com/agentpkg/agentpkg/mcpconfig/host"
)

// TestConformance runs the client scenarios of @modelcontextprotocol/conformance.
// The suite fails if a scenario fails that is not in the list of those that do
// not apply, or if one in that list passes.
func TestConformance(t *testing.T) {
	t.Parallel()
	program := testenv.Program(t, "conformance")
	notApplicable, err := filepath.Abs("testdata/not-applicable.yml")
	if err != nil {
		t.Fatal(err)
	}
	for _, selection := range []string{"--suite=all", "--requirements=2025-11-25", "--requirements=2026-07-28"} {
		t.Run(selection, func(t *testing.T) {
			cmd := exec.CommandContext(t.Context(), program, "client", selection, "--command", "conformance-client", "--expected-failures", notApplicable, "--timeout", "120000")
			cmd.Dir = t.TempDir()
			cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + cmd.Dir, "NO_COLOR=1", "GORACE=atexit_sleep_ms=0"}
			out, err := cmd.CombinedOutput()
			if err != nil || !strings.Contains(string(out), "✓ auth/metadata-default") {
				t.Fatalf("the suite failed: %v\n%s", err, out)
			}
			// The suite looks only at its own checks, not at whether the client got through.
			for line := range strings.Lines(string(out)) {
				name, _, _ := strings.Cut(strings.TrimPrefix(line, gaveUp), ":")
				if strings.HasPrefix(line, gaveUp) && !slices.Contains(mustRefuse, name) && !strings.Contains(string(out), "✗ "+name+":") {
					t.Error(line)
				}
			}
		})
	}
}

const gaveUp = "gave up on "

// mustRefuse holds the scenarios in which no login may succeed.
var mustRefuse = []string{
	"auth/scope-retry-limit", "auth/resource-mismatch", "auth/metadata-issuer-mismatch",
	"auth/iss-supported-missing", "auth/iss-wrong-issuer", "auth/iss-unexpected", "auth/iss-normalized",
}

// A scenario is what the suite tells its client.
type scenario struct {
	name         string
	ClientID     string `json:"client_id"`
	ClientSecret string `json:"client_secret"`
	ToolCalls    []struct {
		Name      string
		Arguments json.RawMessage
	}
}

// conformanceClient does as a user would: it uses what the server has, and logs
// in whenever an error says to.
func conformanceClient() {
	s := scenario{name: os.Getenv("MCP_CONFORMANCE_SCENARIO")}
	_ = json.Unmarshal([]byte(os.Getenv("MCP_CONFORMANCE_CONTEXT")), &s) // Most have none.
	server := remote(mcpconfig.StreamableHTTP, os.Args[len(os.Args)-1])
	server.Login = &memoryLogin{}
	var options host.Options
	if !strings.HasPrefix(s.name, "auth/") && s.name != "sse-retry" {
		options.Elicit = func(context.Context, *mcp.ElicitParams) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"confirmed": true}}, nil
		}
	}
	ctx, client := context.Background(), host.NewClient(server, options)
	err := s.use(ctx, client)
	for range 3 {
		needed, ok := errors.AsType[*host.LoginError](err)
		if !ok {
			break
		}
		err = client.Login(ctx, host.LoginOptions{
			Browse:   func(page string) { _ = testmcp.Visit(page) },
			ClientID: s.ClientID, ClientSecret: s.ClientSecret, Scopes: needed.Scopes,
			ClientMetadataURL: "https://conformance-test.local/client-metadata.json",
		})
		if err == nil {
			err = s.use(ctx, client)
		}
	}
	if client.Close(); err != nil {
		fmt.Fprintf(os.Stderr, "%s%s: %v\n", gaveUp, s.name, err)
		os.Exit(1)
	}
}

func (s scenario) use(ctx context.Context, client *host.Client) error {
	tools, err := client.Tools(ctx)
	if err != nil {
		return err
	}
	var calls []host.Call
	for _, given := range s.ToolCalls {
		calls = append(calls, host.Call{Tool: given.Name, Arguments: given.Arguments})
	}
	for _, tool := range tools {
		switch {
		case s.ToolCalls != nil || s.name == "json-schema-ref-no-deref":
		case tool.Name == "json_schema_2020_12_tool":
			calls = append(calls, host.Call{Tool: "json_schema_echo", Arguments: wire.Object{"schema": wire.Fields(tool.Definition)["inputSchema"]}.JSON()})
		case tool.Name == "add_numbers":
			calls = append(calls, host.Call{Tool: tool.Name, Arguments: json.RawMessage(`{"a":5,"b":3}`)})
		case tool.Name != "json_schema_echo":
			calls = append(calls, host.Call{Tool: tool.Name})
		}
	}
	for _, call := range calls {
		if _, err := client.Call(ctx, call); err != nil {
			return err
		}
	}
	if s.name != "http-standard-headers" {
		return nil
	}
	return errors.Join(useEach(ctx, client, "resources", "read", "uri"), useEach(ctx, client, "prompts", "get", "name"))
}

func useEach(ctx context.Context, client *host.Client, kind, verb, key string) error {
	list, err := client.Request(ctx, kind+"/list", nil)
	if err != nil {
		return err
	}
	var items []wire.Object
	err = json.Unmarshal(wire.Fields(list)[kind], &items)
	for _, item := range items {
		if _, err := client.Request(ctx, kind+"/"+verb, wire.Object{key: item[key]}); err != nil {
			return err
		}
	}
	return err
}
