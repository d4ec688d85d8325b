package doctor

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net/url"
	"os/user"
	"slices"
	"strconv"
	"strings"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/go-json-experiment/json"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/daemon/agents"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/jsonrpc"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/internal/signer"
	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/verdict"
)

// checkSigner goes by what the signer says of itself, since its files are out of this user's reach. It asks for no signature.
func (c *checker) checkSigner(ctx context.Context) []Check {
	if c.Signer == "" {
		return nil
	}
	// People paste the agent's URL, which has a token and a chain too.
	given, err := url.Parse(c.Signer)
	if err != nil || given.Scheme != "http" || !isLoopback(given.Hostname()) {
		return problem(Failed, "url", "the signer is reached over http on loopback", "give --signer a URL such as http://127.0.0.1:7731")
	}
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	conn := client.Conn{URL: "http://" + given.Host}
	var status signer.Status
	answer, err := conn.Get(ctx, signer.StatusPath, nil)
	if err != nil || json.Unmarshal(answer, &status) != nil || status.DID == "" {
		return problem(Failed, "url", "no clearwatch-signer answers there", "start it, or correct --signer")
	}
	checks := c.checkPinnedDID(status)
	if checks[0].State == OK {
		checks = append(checks, c.checkWayToChain(ctx, conn)...)
	}
	return slices.Concat(checks, c.checkSignersWallet(status), c.checkKeyAccess(status))
}

func (c *checker) checkPinnedDID(status signer.Status) []Check {
	key, err := c.Home.Key()
	if err != nil {
		return problem(Failed, "did", "this home's identity cannot be read", "run doctor as the daemon's user, once the daemon has run")
	}
	if did := proof.DID(key.Public().(ed25519.PublicKey)); status.DID != did {
		return problem(Failed, "did", "it takes the verdicts of "+status.DID+", and so none of this daemon's", "start it with --did "+did)
	}
	return result(OK, "did", "it takes only this daemon's verdicts")
}

// checkWayToChain makes a read as the agent would, through the signer and the gate.
func (c *checker) checkWayToChain(ctx context.Context, conn client.Conn) []Check {
	const name = "gate"
	if !c.Config.Gate {
		return problem(Failed, name, "it is off, and the signer needs it", "set gate: {enabled: true}, and restart the daemon")
	}
	network := c.Config.Chains[0]
	agent, err := agents.Default(c.Home)
	if err == nil && agent.IsRevoked() {
		return result(OK, name, "it is on; no read was tried through the signer, as agent.token is revoked")
	}
	conn.Token, err = c.Home.Token(home.Agent)
	if err == nil {
		err = readBlockNumber(ctx, conn, network)
	}
	if err != nil {
		detail := fmt.Sprintf("a read of %s through the signer failed: %v", network.Name, err)
		return problem(Failed, name, detail, "see that the daemon runs with this config, and that the signer's --url names it")
	}
	return result(OK, name, "the agent's token reads %s through the signer and the gate", network.Name)
}

func readBlockNumber(ctx context.Context, conn client.Conn, network *chain.Network) error {
	answer, err := conn.Post(ctx, "/"+url.PathEscape(network.Name), []byte(`{"jsonrpc":"2.0","id":1,"method":"eth_blockNumber"}`))
	if refusal, isRefused := errors.AsType[*client.APIError](err); isRefused {
		return fmt.Errorf("HTTP status %d", refusal.Status)
	}
	if err != nil {
		return chain.WithoutAddress(err)
	}
	var reply jsonrpc.Reply
	if json.Unmarshal(answer, &reply) != nil || json.Unmarshal(reply.Result, new(hexutil.Uint64)) != nil {
		return errors.New("the answer has no block number")
	}
	return nil
}

func (c *checker) checkSignersWallet(status signer.Status) []Check {
	wallets := c.Config.Policy.Wallets
	i := slices.IndexFunc(wallets, func(party policy.Party) bool { return party.Address == status.Address })
	if i < 0 {
		detail := fmt.Sprintf("its key is that of %s, which is not in the config, and so is not watched", status.Address)
		return problem(Warning, "wallet", detail, "add it to wallets")
	}
	return result(OK, "wallet", "its key is that of %s", verdict.Named(wallets[i].Name, status.Address))
}

// checkKeyAccess looks for ways in which the agent could get at the key, and so sign with no verdict.
func (c *checker) checkKeyAccess(status signer.Status) []Check {
	const name = "key"
	const ownUser = "run the signer as a user of its own, as clearwatch-signer.service does"
	for _, file := range status.Files {
		if file.Mode&0o004 != 0 {
			return problem(Failed, name, "every user may read "+file.Path, fmt.Sprintf("chmod 600 %q", file.Path))
		}
	}
	agent, err := lookUpUser(c.AgentUser)
	if err != nil {
		detail := fmt.Sprintf("an agent that runs as the signer's user, number %d, can take the key", status.UID)
		return problem(Warning, name, detail, ownUser+"; then confirm with --agent-user")
	}
	if agent.Uid == "0" || agent.Uid == strconv.Itoa(status.UID) {
		return problem(Failed, name, fmt.Sprintf("as %s the agent can take the key", agent.Username), ownUser)
	}
	// A user whose groups cannot be listed still has its own.
	groups, _ := agent.GroupIds()
	groups = append(groups, agent.Gid)
	var paths []string
	for _, file := range status.Files {
		readsAsMember := file.Mode&0o040 != 0 && slices.Contains(groups, strconv.Itoa(file.GID))
		if readsAsMember || agent.Uid == strconv.Itoa(file.UID) {
			return problem(Failed, name, agent.Username+" can read "+file.Path, "give the file to the signer's user, with mode 600")
		}
		paths = append(paths, file.Path)
	}
	if paths == nil {
		detail := "it is in an upstream signer, and whoever can reach that signs with no verdict"
		return problem(Warning, name, detail, "see that the agent cannot, by a password or a firewall")
	}
	return result(OK, name, "%s is not the signer's user, and may not read %s", agent.Username, strings.Join(paths, " or "))
}

// lookUpUser takes a name or a number.
func lookUpUser(name string) (*user.User, error) {
	account, err := user.Lookup(name)
	if err != nil {
		return user.LookupId(name)
	}
	return account, nil
}
