package decode

import (
	"regexp"
	"slices"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/metadata/builtin"
)

const (
	cowOrderType = "Order(address sellToken,address buyToken,address receiver,uint256 sellAmount,uint256 buyAmount,uint32 validTo," +
		"bytes32 appData,uint256 feeAmount,string kind,bool partiallyFillable,string sellTokenBalance,string buyTokenBalance)"
	oneInchOrderType = "Order(uint256 salt,address maker,address receiver,address makerAsset,address takerAsset," +
		"uint256 makingAmount,uint256 takingAmount,uint256 makerTraits)"

	seaportComponents = "OrderComponents(address offerer,address zone,OfferItem[] offer,ConsiderationItem[] consideration,uint8 orderType," +
		"uint256 startTime,uint256 endTime,bytes32 zoneHash,uint256 salt,bytes32 conduitKey,uint256 counter)"
	seaportItem  = "uint8 itemType,address token,uint256 identifierOrCriteria,uint256 startAmount,uint256 endAmount"
	seaportItems = "ConsiderationItem(" + seaportItem + ",address recipient)OfferItem(" + seaportItem + ")"

	seaportOrderType = seaportComponents + seaportItems
)

var seaportBulkType = regexp.MustCompile(`^BulkOrder\(OrderComponents(\[2\])+ tree\)` + regexp.QuoteMeta(seaportItems+seaportComponents) + `$`)

// knownTypes are the messages, beside those of our descriptors, whose powers are all read into the Meaning.
// They are whole types, since a message that only has the same shape could allow anything.
var knownTypes = []string{
	cowOrderType, oneInchOrderType, seaportOrderType,
	"SafeMessage(bytes message)",
	// ERC-4494's permit for one NFT.
	"Permit(address spender,uint256 tokenId,uint256 nonce,uint256 deadline)",
	// Standing authority at Morpho, Compound and Aave, and under ERC-7710.
	"Authorization(address authorizer,address authorized,bool isAuthorized,uint256 nonce,uint256 deadline)",
	"Authorization(address owner,address manager,bool isAllowed,uint256 nonce,uint256 expiry)",
	"DelegationWithSig(address delegatee,uint256 value,uint256 nonce,uint256 deadline)",
	"Delegation(address delegate,address delegator,bytes32 authority,Caveat[] caveats,uint256 salt)Caveat(address enforcer,bytes terms)",
	// These move nothing: CoW's cancellations, and a governor's votes.
	"OrderCancellation(bytes orderUid)",
	"OrderCancellations(bytes[] orderUids)",
	"Ballot(uint256 proposalId,uint8 support)",
	"Ballot(uint256 proposalId,uint8 support,address voter,uint256 nonce)",
}

func (c *call) isKnownType(data *abi.TypedData) bool {
	return slices.Contains(knownTypes, data.EncodedType) ||
		seaportBulkType.MatchString(data.EncodedType) ||
		builtin.TokenSignatures.Message(data.EncodedType) != nil ||
		c.to == chain.Permit2 && permit2Format(data) != nil
}
