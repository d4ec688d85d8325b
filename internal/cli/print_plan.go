package cli

import (
	"fmt"
	"io"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/metadata/attest/submit"
)

// printPlan writes all but the commands as comments, so that the whole can be given to a shell.
func printPlan(w io.Writer, plan submit.Plan, submission submit.Submission, network *chain.Network) {
	fmt.Fprintf(w, "# Contract\t%s on chain %d\n", submission.Target.Address, submission.Target.ChainID)
	fmt.Fprintf(w, "# Registry\t%s on chain %d, generation %s\n", plan.Registry, network.ID, plan.Generation)
	printHash := func(name string, hash common.Hash) {
		if hash != (common.Hash{}) {
			fmt.Fprintf(w, "# %s\t%s\n", name, hash)
		}
	}
	printHash("Descriptor", plan.MetadataHash)
	printHash("Blob", plan.BlobHash)
	printHash("Uid", plan.UID)
	printHash("Question", plan.QuestionID)
	fmt.Fprintf(w, "\n# %s\n", plan.Note)
	for _, step := range plan.Steps {
		fmt.Fprintf(w, "\n# %s\n%s\n", step.What, step.Cast)
	}
	switch {
	case len(plan.Steps) > 0:
		fmt.Fprint(w, "\n# cast takes the node from ETH_RPC_URL, and the key from ETH_KEYSTORE or ETH_KEYSTORE_ACCOUNT.\n"+
			"# Once that is mined, run this command again.\n")
	case plan.Stage == submit.Wait:
		fmt.Fprintln(w, "# Run this command again later.")
	}
}
