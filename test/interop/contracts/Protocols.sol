// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

// Stand-ins for the protocols of the daily operations. Each has the interface,
// events and habits of the one it names, as far as a wallet meets them. What
// only guards the protocol (collateral, proofs, other parties' signatures) is
// left out, and anyone can mint.

import {ERC20, IERC20} from "@openzeppelin/contracts/token/ERC20/ERC20.sol";
import {SafeERC20} from "@openzeppelin/contracts/token/ERC20/utils/SafeERC20.sol";
import {ERC721} from "@openzeppelin/contracts/token/ERC721/ERC721.sol";

using SafeERC20 for IERC20;

function payOut(address to, uint256 amount) {
    (bool ok,) = to.call{value: amount}("");
    require(ok, "payment failed");
}

abstract contract EarlyToken {
    uint256 public totalSupply;
    mapping(address => uint256) public balanceOf;
    mapping(address => mapping(address => uint256)) public allowance;

    event Transfer(address indexed from, address indexed to, uint256 value);
    event Approval(address indexed owner, address indexed spender, uint256 value);

    function mint(address to, uint256 amount) external {
        totalSupply += amount;
        balanceOf[to] += amount;
    }

    function move(address from, address to, uint256 amount) internal {
        if (from != msg.sender && allowance[from][msg.sender] != type(uint256).max) allowance[from][msg.sender] -= amount;
        balanceOf[from] -= amount;
        balanceOf[to] += amount;
        emit Transfer(from, to, amount);
    }

    function allow(address spender, uint256 amount) internal {
        allowance[msg.sender][spender] = amount;
        emit Approval(msg.sender, spender, amount);
    }
}

// USDT returns nothing, and changes an allowance only from or to zero.
contract TetherToken is EarlyToken {
    string public constant name = "Tether USD";
    string public constant symbol = "USDT";
    uint256 public constant decimals = 6;

    function transfer(address to, uint256 amount) external {
        move(msg.sender, to, amount);
    }

    function transferFrom(address from, address to, uint256 amount) external {
        move(from, to, amount);
    }

    function approve(address spender, uint256 amount) external {
        require(amount == 0 || allowance[msg.sender][spender] == 0);
        allow(spender, amount);
    }
}

// MKR has a name and a symbol of type bytes32.
contract MakerToken is EarlyToken {
    bytes32 public constant name = "Maker";
    bytes32 public constant symbol = "MKR";
    uint256 public constant decimals = 18;

    function transfer(address to, uint256 amount) external returns (bool) {
        move(msg.sender, to, amount);
        return true;
    }
}

// stETH counts in shares and logs the amount asked for, so a transfer arrives a wei or two short.
contract StakedEther is ERC20("Liquid staked Ether 2.0", "stETH") {
    uint256 constant SHARE_PRICE = 1.187654321987654321e18;

    uint256 totalShares;
    mapping(address => uint256) public sharesOf;

    event Submitted(address indexed sender, uint256 amount, address referral);
    event TransferShares(address indexed from, address indexed to, uint256 shares);

    function getSharesByPooledEth(uint256 amount) public pure returns (uint256) {
        return amount * 1e18 / SHARE_PRICE;
    }

    function getPooledEthByShares(uint256 shares) public pure returns (uint256) {
        return shares * SHARE_PRICE / 1e18;
    }

    function totalSupply() public view override returns (uint256) {
        return getPooledEthByShares(totalShares);
    }

    function balanceOf(address account) public view override returns (uint256) {
        return getPooledEthByShares(sharesOf[account]);
    }

    function submit(address referral) public payable returns (uint256 shares) {
        shares = getSharesByPooledEth(msg.value);
        totalShares += shares;
        sharesOf[msg.sender] += shares;
        emit Submitted(msg.sender, msg.value, referral);
        emit Transfer(address(0), msg.sender, getPooledEthByShares(shares));
        emit TransferShares(address(0), msg.sender, shares);
    }

    receive() external payable {
        submit(address(0));
    }

    function _update(address from, address to, uint256 amount) internal override {
        require(to != address(this), "TRANSFER_TO_STETH_CONTRACT");
        uint256 shares = getSharesByPooledEth(amount);
        sharesOf[from] -= shares;
        sharesOf[to] += shares;
        emit Transfer(from, to, amount);
        emit TransferShares(from, to, shares);
    }

    function _spendAllowance(address owner, address spender, uint256 amount) internal override {
        if (allowance(owner, spender) != type(uint256).max) _approve(owner, spender, allowance(owner, spender) - amount);
    }
}

contract WrappedStakedEther is ERC20("Wrapped liquid staked Ether 2.0", "wstETH") {
    StakedEther public immutable stETH;

    constructor(StakedEther staked) {
        stETH = staked;
    }

    function wrap(uint256 amount) external returns (uint256 shares) {
        shares = stETH.getSharesByPooledEth(amount);
        _mint(msg.sender, shares);
        stETH.transferFrom(msg.sender, address(this), amount);
    }
}

// Lido's queue takes stETH, and gives an NFT for each request.
contract WithdrawalQueue is ERC721("Lido: stETH Withdrawal NFT", "unstETH") {
    StakedEther immutable stETH;
    uint256 public getLastRequestId;

    event WithdrawalRequested(uint256 indexed id, address indexed requestor, address indexed owner, uint256 amount, uint256 shares);

    constructor(StakedEther staked) {
        stETH = staked;
    }

    function requestWithdrawals(uint256[] calldata amounts, address owner) external returns (uint256[] memory ids) {
        ids = new uint256[](amounts.length);
        for (uint256 i; i < amounts.length; i++) {
            stETH.transferFrom(msg.sender, address(this), amounts[i]);
            ids[i] = ++getLastRequestId;
            emit WithdrawalRequested(ids[i], msg.sender, owner, amounts[i], stETH.getSharesByPooledEth(amounts[i]));
            _mint(owner, ids[i]);
        }
    }
}

interface AggregatedRouter {
    struct Hops {
        bytes path;
        address recipient;
        uint256 amountIn;
        uint256 minimum;
    }

    function WETH9() external view returns (address);
    function exactInput(Hops calldata) external returns (uint256);
    function swapExactTokensForTokens(uint256, uint256, address[] calldata, address) external returns (uint256);
}

// An aggregator holds the tokens between its hops, and sets a minimum only on the last.
contract SwapAggregator {
    uint256 constant FEE_BIPS = 15;

    AggregatedRouter immutable router;
    address immutable feeTaker;

    constructor(AggregatedRouter router_, address feeTaker_) {
        (router, feeTaker) = (router_, feeTaker_);
    }

    function swapToETH(uint256 amount, uint256 minimum, address[] memory v2Path, bytes memory v3Path, address to) external returns (uint256) {
        IERC20(v2Path[0]).safeTransferFrom(msg.sender, address(this), amount);
        IERC20(v2Path[0]).forceApprove(address(router), amount);
        amount = router.swapExactTokensForTokens(amount, 0, v2Path, address(this));
        IERC20(v2Path[v2Path.length - 1]).forceApprove(address(router), amount);
        amount = router.exactInput(AggregatedRouter.Hops(v3Path, address(this), amount, 0));
        (bool unwrapped,) = router.WETH9().call(abi.encodeWithSignature("withdraw(uint256)", amount));
        uint256 fee = amount * FEE_BIPS / 10_000;
        require(unwrapped && amount - fee >= minimum, "Return amount is not enough");
        payOut(feeTaker, fee);
        payOut(to, amount - fee);
        return amount - fee;
    }

    receive() external payable {}
}

// Holds the approvals for one other contract, as Seaport's conduit does.
contract ApprovalHolder {
    address immutable master;

    constructor(address master_) {
        master = master_;
    }

    function pull(address token, address from, address to, uint256 amountOrID) external {
        require(msg.sender == master, "not the master");
        IERC20(token).safeTransferFrom(from, to, amountOrID); // ERC-721 has the same selector
    }
}

// Pays rewards as a staking pool and as an airdrop do.
contract RewardDistributor {
    IERC20 immutable token;
    mapping(address => bool) paid;
    mapping(uint256 => bool) public isClaimed;

    event RewardPaid(address indexed user, uint256 reward);
    event Claimed(uint256 index, address account, uint256 amount);

    constructor(IERC20 token_) {
        token = token_;
    }

    function getReward() external {
        if (paid[msg.sender]) return;
        paid[msg.sender] = true;
        uint256 reward = 12e18 + block.timestamp * 1e9;
        token.safeTransfer(msg.sender, reward);
        emit RewardPaid(msg.sender, reward);
    }

    function claim(uint256 index, address account, uint256 amount, bytes32[] calldata) external {
        require(!isClaimed[index], "already claimed");
        isClaimed[index] = true;
        token.safeTransfer(account, amount);
        emit Claimed(index, account, amount);
    }
}

// The OP Stack's portal keeps the ETH, and charges for the other chain's gas by burning gas here.
contract RollupPortal {
    event TransactionDeposited(address indexed from, address indexed to, uint256 indexed version, bytes data);

    function deposit(address to, uint256 gasLimit) external payable {
        uint256 until = gasleft() - gasLimit * 0.1 gwei / (block.basefee > 1 gwei ? block.basefee : 1 gwei);
        while (gasleft() > until) {}
        emit TransactionDeposited(msg.sender, to, 0, abi.encodePacked(msg.value, gasLimit));
    }
}

// The OP Stack's standard bridge keeps the tokens.
contract RollupBridge {
    RollupPortal immutable portal = new RollupPortal();

    event ETHDepositInitiated(address indexed from, address indexed to, uint256 amount, bytes data);
    event ERC20DepositInitiated(IERC20 indexed token, address indexed remote, address indexed from, address to, uint256 amount, bytes data);

    function depositETHTo(address to, uint32 gasLimit, bytes memory data) public payable {
        emit ETHDepositInitiated(msg.sender, to, msg.value, data);
        portal.deposit{value: msg.value}(to, gasLimit);
    }

    function depositERC20To(IERC20 token, address remote, address to, uint256 amount, uint32 gasLimit, bytes memory data) external {
        token.safeTransferFrom(msg.sender, address(this), amount);
        emit ERC20DepositInitiated(token, remote, msg.sender, to, amount, data);
        portal.deposit(to, gasLimit);
    }

    receive() external payable {
        depositETHTo(msg.sender, 200_000, "");
    }
}

contract PaidCollection is ERC721("Harbour Lights", "LIGHT") {
    uint256 public totalSupply;

    function mint(uint256 count) external payable {
        require(msg.value == count * 0.05 ether, "wrong price");
        for (; count > 0; count--) _safeMint(msg.sender, ++totalSupply);
    }
}

// Seaport's sale of one ERC-721 token for ETH.
contract Marketplace {
    struct Share {
        uint256 amount;
        address recipient;
    }

    struct BasicOrder {
        address considerationToken;
        uint256 considerationIdentifier;
        uint256 considerationAmount;
        address offerer;
        address zone;
        address offerToken;
        uint256 offerIdentifier;
        uint256 offerAmount;
        uint8 basicOrderType;
        uint256 startTime;
        uint256 endTime;
        bytes32 zoneHash;
        uint256 salt;
        bytes32 offererConduitKey;
        bytes32 fulfillerConduitKey;
        uint256 totalOriginalAdditionalRecipients;
        Share[] additionalRecipients;
        bytes signature;
    }

    ApprovalHolder immutable conduit;

    constructor(ApprovalHolder conduit_) {
        conduit = conduit_;
    }

    function fulfillBasicOrder(BasicOrder calldata order) external payable returns (bool) {
        require(order.startTime <= block.timestamp && block.timestamp < order.endTime, "invalid time");
        conduit.pull(order.offerToken, order.offerer, msg.sender, order.offerIdentifier);
        for (uint256 i; i < order.additionalRecipients.length; i++) {
            payOut(order.additionalRecipients[i].recipient, order.additionalRecipients[i].amount);
        }
        payOut(order.offerer, order.considerationAmount);
        return true;
    }
}

contract VotesToken is ERC20("Uniswap", "UNI") {
    mapping(address => address) public delegates;

    event DelegateChanged(address indexed delegator, address indexed from, address indexed to);

    function mint(address to, uint256 amount) external {
        _mint(to, amount);
    }

    function delegate(address to) external {
        emit DelegateChanged(msg.sender, delegates[msg.sender], to);
        delegates[msg.sender] = to;
    }
}

// Governor Bravo, with every proposal open for a week of blocks.
contract TokenGovernor {
    IERC20 immutable token;
    uint256 immutable startBlock = block.number;
    mapping(uint256 => mapping(address => bool)) public hasVoted;

    event VoteCast(address indexed voter, uint256 proposal, uint8 support, uint256 votes, string reason);

    constructor(IERC20 token_) {
        token = token_;
    }

    function castVote(uint256 proposal, uint8 support) external {
        castVoteWithReason(proposal, support, "");
    }

    function castVoteWithReason(uint256 proposal, uint8 support, string memory reason) public {
        require(startBlock <= block.number && block.number <= startBlock + 50_400, "voting is closed");
        require(!hasVoted[proposal][msg.sender], "voter already voted");
        hasVoted[proposal][msg.sender] = true;
        emit VoteCast(msg.sender, proposal, support, token.balanceOf(msg.sender), reason);
    }
}

// A paymaster that sponsors every operation.
contract Sponsor {
    fallback(bytes calldata) external returns (bytes memory) {
        return abi.encode(bytes(""), 0);
    }
}

/// ModularAccount is a delegate that makes single calls as ERC-7579 says. The mode's second byte lets a call fail.
contract ModularAccount {
    function execute(bytes32 mode, bytes calldata execution) external payable {
        require(msg.sender == address(this) && mode[0] == 0);
        (bool succeeded,) = address(bytes20(execution[:20])).call{value: uint256(bytes32(execution[20:52]))}(execution[52:]);
        require(succeeded || mode[1] == 0x01);
    }
}

/// Escrow keeps deposits with no receipt, and pays them out through a function that no hint knows.
contract Escrow {
    mapping(address => mapping(IERC20 => uint256)) private deposits;

    function lock(IERC20 token, uint256 amount) external {
        deposits[msg.sender][token] += amount;
        token.transferFrom(msg.sender, address(this), amount);
    }

    function release(IERC20 token, address to, uint256 amount) external {
        deposits[msg.sender][token] -= amount;
        token.transfer(to, amount);
    }
}
