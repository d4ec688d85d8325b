package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"clearwatch": func() {
			status := Main()
			// The status is printed, since a script can only tell zero from the rest.
			os.Stderr.WriteString(exit(status).Error() + "\n")
			os.Exit(status)
		},
	})
}

func TestScripts(t *testing.T) {
	node := gt.StartNode(t, devnet.Options{})
	token := devnet.At("Token")
	node.Do(t, token, "describe(string,uint8)", "USDC", uint8(6))
	node.Do(t, token, "mint(address,uint256)", devnet.Wallet.Address, devnet.Units(100, 6))
	friend := devnet.NewAccount("friend").Address
	remote := gt.Start(t, gt.LocalConfig(node.URL))

	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars,
				"CLEARWATCH_HOME="+filepath.Join(env.WorkDir, "home"), "CLEARWATCH_CONFIG="+filepath.Join(env.WorkDir, "config.yaml"),
				"TOKEN="+token.Hex(), "FRIEND="+friend.Hex(), "ZERO=0x0000000000000000000000000000000000000000",
				"TRANSFER="+devnet.Calldata("transfer(address,uint256)", friend, 2_500_000).String(),
				"NODE="+node.URL, "WALLET="+devnet.Wallet.Address.Hex(),
				"REMOTE="+remote.URL, "REMOTE_TOKEN="+remote.Token(t, "agent"), "REMOTE_DID="+remote.DID)
			return os.WriteFile(filepath.Join(env.WorkDir, "config.yaml"), []byte(gt.LocalConfig(node.URL)), 0o600)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// capture NAME REGEXP sets a variable to the first group's match in stdout.
			"capture": func(ts *testscript.TestScript, _ bool, args []string) {
				match := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
				if match == nil {
					ts.Fatalf("no match for %s", args[1])
				}
				ts.Setenv(args[0], match[1])
			},
			// replace FILE OLD NEW edits a file.
			"replace": func(ts *testscript.TestScript, _ bool, args []string) {
				edited := regexp.MustCompile(args[1]).ReplaceAllString(ts.ReadFile(args[0]), args[2])
				ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(edited), 0o600))
			},
		},
	})
}
