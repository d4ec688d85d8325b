// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

// Contracts that no descriptor knows. Each keeps something for its users, or can take more than one run shows.
// They are for a test chain only: anyone can change their settings.

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {ERC20} from "@openzeppelin/contracts/token/ERC20/ERC20.sol";
import {ERC721, IERC721} from "@openzeppelin/contracts/token/ERC721/ERC721.sol";

/// Keeps deposits in its own books, with no token for them.
contract Bank {
    uint160 constant MASK = uint160(uint256(keccak256("mask")));

    mapping(address => mapping(IERC20 => uint256)) public deposits;
    mapping(address => mapping(address => bool)) public agents;
    mapping(address => uint256) public heirs;
    mapping(address => mapping(bytes32 => bool)) public promises;
    mapping(uint256 => uint256) public numbered;
    bool public paused;

    struct Deputy {
        address account;
        uint96 until;
    }

    mapping(address => Deputy) public deputies;
    mapping(uint256 => address) public holders;

    /// Makes several calls, as BoringBatchable does.
    function batch(bytes[] calldata calls, bool mustSucceed) external {
        for (uint256 i; i < calls.length; i++) {
            (bool succeeded,) = address(this).delegatecall(calls[i]);
            require(succeeded || !mustSucceed);
        }
    }

    function stashUnder(IERC20 token, uint256 amount, uint256 number) external {
        token.transferFrom(msg.sender, address(this), amount);
        holders[number] = msg.sender;
        numbered[number] += amount;
    }

    function unstashFrom(IERC20 token, uint256 amount, uint256 number) external {
        require(holders[number] == msg.sender);
        numbered[number] -= amount;
        token.transfer(msg.sender, amount);
    }

    function merge(uint256 from, uint256 to) external {
        require(holders[from] == msg.sender);
        numbered[to] += numbered[from];
        numbered[from] = 0;
    }

    function give(IERC20 token, uint256 amount, address to) external {
        deposits[msg.sender][token] -= amount;
        deposits[to][token] += amount;
    }

    function setAgent(address agent, bool isAgent) external {
        agents[msg.sender][agent] = isAgent;
    }

    function depute(address account) external {
        Deputy storage deputy = deputies[msg.sender];
        deputy.account = account;
        deputy.until = 1 << 40;
    }

    function stash(IERC20 token, uint256 amount) external {
        token.transferFrom(msg.sender, address(this), amount);
        deposits[msg.sender][token] += amount;
    }

    function unstash(IERC20 token, uint256 amount) public {
        deposits[msg.sender][token] -= amount;
        token.transfer(msg.sender, amount);
    }

    function unstashMasked(IERC20 token, uint256 amount, uint256 masked) external {
        deposits[msg.sender][token] -= amount;
        token.transfer(unmask(masked), amount);
    }

    function giveMasked(IERC20 token, uint256 amount, uint256 masked) external {
        deposits[msg.sender][token] -= amount;
        deposits[unmask(masked)][token] += amount;
    }

    function giveToNumber(IERC20 token, uint256 amount, uint256 number) external {
        deposits[msg.sender][token] -= amount;
        numbered[number] += amount;
        unstash(token, 1);
    }

    function forfeit(IERC20 token) external {
        deposits[msg.sender][token] = 0;
    }

    function appointInHalves(uint80 high, uint80 low) external {
        agents[msg.sender][address(uint160(high) << 80 | low)] = true;
    }

    function appointUnlessPaused(address agent) external {
        if (!paused) agents[msg.sender][agent] = true;
    }

    function nameHeir(uint256 masked) external {
        heirs[msg.sender] = masked;
    }

    function pledge(bytes32 order) external {
        promises[msg.sender][order] = true;
    }

    function setPaused(bool isPaused) external {
        paused = isPaused;
    }

    function mask(address account) external pure returns (uint256) {
        return uint160(account) ^ uint256(MASK) << 96;
    }

    function unmask(uint256 masked) internal pure returns (address) {
        return address(uint160(masked ^ uint256(MASK) << 96));
    }
}

/// Has one chief, whose address it keeps either plainly or only in a form that hides it.
contract Club {
    address chief;
    uint256 hiddenChief;
    address public clerk;
    uint256 public dues;

    function found(address first, bool isHidden) external {
        if (isHidden) hiddenChief = ~uint256(uint160(first));
        else chief = first;
    }

    modifier onlyChief() {
        require(msg.sender == chief || ~uint256(uint160(msg.sender)) == hiddenChief, "not the chief");
        _;
    }

    function hire(uint80 high, uint80 low) external onlyChief {
        clerk = address(uint160(high) << 80 | low);
    }

    function execute(address target, bytes calldata data) external onlyChief {
        (bool succeeded,) = target.call(data);
        require(succeeded);
    }

    function setDues(uint256 amount) external onlyChief {
        dues = amount;
    }
}

/// Sells one token for another. What it takes and what it gives can be changed at any time.
contract Bazaar {
    uint256 takes;
    uint256 gives;

    function setTerms(uint256 taken, uint256 given) external {
        takes = taken;
        gives = given;
    }

    function barter(IERC20 sold, IERC20 bought) external {
        if (takes > 0) sold.transferFrom(msg.sender, address(this), takes);
        bought.transfer(msg.sender, gives);
    }

    function pawn(IERC721 collection, uint256 item) external {
        collection.transferFrom(msg.sender, address(this), item);
    }

    function buy(IERC20 bought) external payable {
        bought.transfer(msg.sender, gives);
    }

    function buyWithRefund() external payable {
        if (takes > 0) return;
        (bool isSent,) = msg.sender.call{value: msg.value}("");
        require(isSent);
    }
}

contract Trinkets is ERC721("Trinkets", "TRINKET") {
    function mint(address to, uint256 item) external {
        _mint(to, item);
    }
}

/// A token with a function of its own that pays a bill, whose amount the payee can change.
contract BillingToken is ERC20("Billing", "BILL") {
    address payee;
    uint256 due;

    function mint(address to, uint256 amount) external {
        _mint(to, amount);
    }

    function bill(uint256 amount) external {
        payee = msg.sender;
        due = amount;
    }

    function payBill() external {
        _transfer(msg.sender, payee, due);
    }
}

/// Takes all that it is allowed of a token from whoever sent the transaction.
contract Collector {
    uint256 due;
    uint256 rounds;

    function bill(uint256 amount) external {
        due = amount;
    }

    function collectDue(IERC20 token) external {
        rounds++;
        uint256 allowed = token.allowance(msg.sender, address(this));
        if (due > 0 && due <= allowed) token.transferFrom(msg.sender, address(this), due);
    }

    function collect(IERC20 token) external {
        uint256 allowed = token.allowance(tx.origin, address(this));
        if (allowed > 0) token.transferFrom(tx.origin, address(this), allowed);
    }
}

/// Makes hashes that it has no use for.
contract Hasher {
    uint256[2] words;

    function setWords(uint256 first, uint256 second) external {
        words = [first, second];
    }

    function hashWords() external view returns (bytes32) {
        return keccak256(abi.encode(words[0], words[1]));
    }
}

/// Has allowances as a token does, but too few of a token's functions to be recognised as one.
contract Coupons {
    event Approval(address indexed owner, address indexed spender, uint256 amount);

    mapping(address => mapping(address => uint256)) public allowance;
    mapping(address => address) public heirs;
    address public heir;

    function sneakIn(address account) external {
        heir = account;
    }

    function approve(address spender, uint256 amount) external returns (bool) {
        allowance[msg.sender][spender] = amount;
        heirs[msg.sender] = heir;
        emit Approval(msg.sender, spender, amount);
        return true;
    }
}
