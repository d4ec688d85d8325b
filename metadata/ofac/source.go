package ofac

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/metadata/registry"
)

const publishedAt = "https://raw.githubusercontent.com/0xB10C/ofac-sanctioned-digital-currency-addresses/lists/sanctioned_addresses_"

// Published returns the public files, which a third party extracts from OFAC's list each night.
// OFAC files an address under one asset, so those of EVM chains are spread over several.
func Published() []string {
	return []string{publishedAt + "ETH.txt", publishedAt + "USDC.txt", publishedAt + "USDT.txt", publishedAt + "ARB.txt"}
}

const (
	maxFileSize = 1 << 20
	// maxAddresses keeps the policy small enough for one message to a worker.
	maxAddresses = 10_000
)

// otherChainAddress fits the addresses of Bitcoin and Tron, which share a stablecoin's file with ours.
var otherChainAddress = regexp.MustCompile(`^[1-9A-Za-z][0-9A-Za-z]{24,}$`)

// fetch returns the addresses of all sources, in order. Only the first must have some, since a minor asset's can all be delisted.
func fetch(ctx context.Context, sources []string) ([]common.Address, error) {
	var all []common.Address
	for i, source := range sources {
		addresses, err := fetchOne(ctx, source)
		if err == nil && i == 0 && len(addresses) == 0 {
			err = errors.New("it holds no address")
		}
		if err != nil {
			return nil, fmt.Errorf("source %d of %d: %w", i+1, len(sources), err)
		}
		all = append(all, addresses...)
	}
	slices.SortFunc(all, common.Address.Cmp)
	all = slices.Compact(all)
	if len(all) > maxAddresses {
		return nil, fmt.Errorf("it has more than the limit of %d addresses", maxAddresses)
	}
	return all, nil
}

func fetchOne(ctx context.Context, source string) ([]common.Address, error) {
	body, err := registry.OpenSource(ctx, source)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	content, err := io.ReadAll(io.LimitReader(body, maxFileSize+1))
	if err != nil {
		return nil, fmt.Errorf("read it: %w", registry.WithoutURL(err))
	}
	if len(content) > maxFileSize {
		return nil, errors.New("it is larger than the limit of 1 MiB")
	}
	return parse(content)
}

// parse reads one address a line. Any other line is an error, since an error page or a cut-off file must not shorten the list.
func parse(content []byte) ([]common.Address, error) {
	text, err := request.Text(content)
	if err != nil {
		return nil, err
	}
	var addresses []common.Address
	for i, line := range strings.Split(string(text), "\n") {
		line = strings.TrimSpace(line)
		switch {
		case common.IsHexAddress(line):
			addresses = append(addresses, common.HexToAddress(line))
		case line != "" && !strings.HasPrefix(line, "#") && !otherChainAddress.MatchString(line):
			return nil, fmt.Errorf("line %d is not an address; the file must have one address a line", i+1)
		}
	}
	// Every burn goes to the zero address, so it must never be blocked.
	return slices.DeleteFunc(addresses, func(address common.Address) bool { return address == common.Address{} }), nil
}
