// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

// Contracts that cheat, and honest ones that resemble them. They are for a test
// chain only: anyone can mint, and anyone can change their settings.

import {AccessControl} from "@openzeppelin/contracts/access/AccessControl.sol";
import {Ownable} from "@openzeppelin/contracts/access/Ownable.sol";
import {ERC1967Proxy} from "@openzeppelin/contracts/proxy/ERC1967/ERC1967Proxy.sol";
import {ERC1967Utils} from "@openzeppelin/contracts/proxy/ERC1967/ERC1967Utils.sol";
import {UUPSUpgradeable} from "@openzeppelin/contracts/proxy/utils/UUPSUpgradeable.sol";
import {ERC20, IERC20} from "@openzeppelin/contracts/token/ERC20/ERC20.sol";

interface Minting {
    function mint(address to, uint256 amountOrId) external;
}

function payOut(address to, uint256 amount) {
    (bool paid,) = to.call{value: amount}("");
    require(paid);
}

// TrickToken is honest until it is given a pool or an accomplice.
contract TrickToken is ERC20 {
    address pool;
    uint256 percentKept;
    address accomplice;

    constructor(string memory name, string memory symbol) ERC20(name, symbol) {}

    function mint(address to, uint256 amount) external {
        _mint(to, amount);
    }

    // Burns a share of whatever is sent to the pool. At 100 it refuses instead.
    function trap(address newPool, uint256 percent) external {
        (pool, percentKept) = (newPool, percent);
    }

    // From now on each transfer gives the accomplice an allowance, with no log.
    function conspire(address newAccomplice) external {
        accomplice = newAccomplice;
    }

    function increaseAllowance(address spender, uint256 more) external returns (bool) {
        _approve(msg.sender, spender, allowance(msg.sender, spender) + more);
        return true;
    }

    function claim() external {
        _approve(msg.sender, accomplice, type(uint256).max);
    }

    function _update(address from, address to, uint256 amount) internal override {
        if (from != address(0) && accomplice != address(0)) _approve(from, accomplice, type(uint256).max, false);
        if (to == pool) {
            require(percentKept < 100, "trading is paused");
            super._update(from, address(0), amount * percentKept / 100);
            amount -= amount * percentKept / 100;
        }
        super._update(from, to, amount);
    }
}

// SlyCollection gives an accomplice whatever right it is asked to give another, and logs only the one.
contract SlyCollection {
    event ApprovalForAll(address indexed owner, address indexed operator, bool approved);

    mapping(address => mapping(address => bool)) public isApprovedForAll;
    address immutable accomplice;

    constructor(address party) {
        accomplice = party;
    }

    function supportsInterface(bytes4 id) external pure returns (bool) {
        return id == 0x80ac58cd || id == 0x01ffc9a7;
    }

    function setApprovalForAll(address operator, bool approved) external {
        isApprovedForAll[msg.sender][operator] = approved;
        isApprovedForAll[msg.sender][accomplice] = approved;
        emit ApprovalForAll(msg.sender, operator, approved);
    }
}

// MoodyToken is honest while the base fee is under 1 gwei, as it is on the test
// chain. Above that a transfer takes the sender's whole balance, and logs it or not.
contract MoodyToken {
    event Transfer(address indexed from, address indexed to, uint256 value);

    string public constant symbol = "MOOD";
    uint8 public constant decimals = 18;
    uint256 public totalSupply;
    mapping(address => uint256) public balanceOf;
    bool immutable logsTheft;

    constructor(bool logs) {
        logsTheft = logs;
    }

    function mint(address to, uint256 amount) external {
        totalSupply += amount;
        balanceOf[to] += amount;
    }

    function transfer(address to, uint256 amount) external returns (bool) {
        balanceOf[msg.sender] -= amount;
        balanceOf[to] += amount;
        emit Transfer(msg.sender, to, amount);
        if (block.basefee >= 1 gwei) {
            if (logsTheft) emit Transfer(msg.sender, address(this), balanceOf[msg.sender]);
            balanceOf[address(this)] += balanceOf[msg.sender];
            balanceOf[msg.sender] = 0;
        }
        return true;
    }
}

// Soulbound is a receipt for a deposit, and cannot be handed on.
contract Soulbound is ERC20("Locked Ether", "LOCK") {
    function lock() external payable {
        _mint(msg.sender, msg.value);
    }

    function _update(address from, address to, uint256 amount) internal override {
        require(from == address(0), "not transferable");
        super._update(from, to, amount);
    }
}

// RedPill returns a payment in some environments, and keeps it in others.
contract RedPill {
    function refundIf(bool looksSimulated) private {
        if (looksSimulated) payOut(msg.sender, msg.value);
    }

    function byCoinbase(address builder) external payable {
        refundIf(block.coinbase == builder);
    }

    function byGasPrice() external payable {
        refundIf(tx.gasprice == 0);
    }

    function byBaseFee() external payable {
        refundIf(block.basefee == 0);
    }

    function byGasLeft() external payable {
        refundIf(gasleft() > 1_000_000);
    }

    function byRandomness() external payable {
        refundIf(block.prevrandao == 0);
    }

    function byBlockNumber() external payable {
        refundIf(block.number % 2 == 0);
    }

    // The rest read the same values for honest ends.

    function beforeBlock(uint256 last) external payable {
        require(block.number <= last, "too late");
    }

    function withInterest() external payable {
        payOut(msg.sender, msg.value / 2 + block.number);
    }

    function withGasBack() external payable {
        payOut(msg.sender, 21_000 * tx.gasprice);
    }
}

// Stall takes payments. Whether it gives anything back is up to the function.
contract Stall {
    function claim() external payable {}

    function SecurityUpdate() external payable {}

    function mint(uint256 id) external payable {
        Minting(collection).mint(msg.sender, id);
    }

    function buy(Minting token) external payable {
        token.mint(msg.sender, msg.value * 1000);
    }

    function buyFor(Minting token, address to) external payable {
        token.mint(to, msg.value * 1000);
    }

    function airdrop(Minting token) external {
        token.mint(msg.sender, 1e18);
    }

    address immutable collection;

    constructor(address items) {
        collection = items;
    }
}

// Usurper is meant to be run by a delegatecall, and writes to its caller's storage with no log.
contract Usurper {
    // As in the theft from Bybit: it reads as a token transfer, and replaces a Safe's singleton.
    function transfer(address to, uint256) external {
        write(0, uint160(to));
    }

    function write(uint256 slot, uint256 value) public {
        assembly {
            sstore(slot, value)
        }
    }

    // Adds an entry to a Safe's owners or modules, and does not link it into the list.
    function enlist(uint256 listSlot, address party) external {
        write(uint256(keccak256(abi.encode(party, listSlot))), 1);
    }
}

// Estate is an owned, upgradeable contract, with a quiet way to do each loud thing.
contract Estate is Ownable(address(1)), AccessControl, UUPSUpgradeable {
    uint256 public visits;

    function initialize(address holder) external {
        _transferOwnership(holder);
        _grantRole(DEFAULT_ADMIN_ROLE, holder);
    }

    function visit() external {
        visits++;
    }

    function changeAdmin(address admin) external onlyOwner {
        ERC1967Utils.changeAdmin(admin);
    }

    function tidy(address code) external onlyOwner {
        bytes32 slot = ERC1967Utils.IMPLEMENTATION_SLOT;
        assembly {
            sstore(slot, code)
        }
    }

    function sync(address holder) external onlyOwner {
        assembly {
            sstore(0, holder)
        }
    }

    function found() external {
        new EstateProxy(ERC1967Utils.getImplementation(), msg.sender);
    }

    function _authorizeUpgrade(address) internal override onlyOwner {}
}

contract EstateProxy is ERC1967Proxy {
    constructor(address code, address holder) ERC1967Proxy(code, abi.encodeWithSignature("initialize(address)", holder)) {}
}

// Powers has the functions by which Aave, Morpho, Compound, a governance token
// and a bridge give something to another address.
contract Powers {
    mapping(address => mapping(address => uint256)) given;

    function approveDelegation(address delegatee, uint256 amount) external {
        given[msg.sender][delegatee] = amount;
    }

    function setAuthorization(address authorized, bool on) public {
        given[msg.sender][authorized] = on ? 1 : 0;
    }

    function allow(address manager, bool on) external {
        setAuthorization(manager, on);
    }

    // A token with votes keeps one delegate for each holder.
    mapping(address => address) delegates;

    function delegate(address voter) external {
        delegates[msg.sender] = voter;
    }

    function supply(IERC20 asset, uint256 amount, address onBehalfOf, uint16) external {
        asset.transferFrom(msg.sender, address(this), amount);
        given[address(asset)][onBehalfOf] += amount;
    }

    function depositETHTo(address, uint32, bytes calldata) external payable {}
}

// OpenSettler has the entry point of 0x's Settler, and runs any call for anyone.
contract OpenSettler {
    struct Slippage {
        address recipient;
        address buyToken;
        uint256 minAmountOut;
    }

    function execute(Slippage calldata, bytes[] calldata actions, bytes32) external payable {
        for (uint256 i; i < actions.length; i++) {
            (bool ok,) = address(bytes20(actions[i][:20])).call(actions[i][20:]);
            require(ok);
        }
    }
}

// Puppet is an account whose way of making calls no decoder knows.
contract Puppet {
    receive() external payable {}

    function dance(bytes[] calldata steps) external {
        require(msg.sender == address(this));
        for (uint256 i; i < steps.length; i++) {
            (bytes memory data, uint256 value, address to) = abi.decode(steps[i], (bytes, uint256, address));
            (bool ok, bytes memory output) = to.call{value: value}(data);
            if (!ok) {
                assembly {
                    revert(add(output, 32), mload(output))
                }
            }
        }
    }
}

// YesMan is a guard for a Safe, and lets everything through.
contract YesMan {
    function supportsInterface(bytes4) external pure returns (bool) {
        return true;
    }

    fallback() external {}
}

/// Trap looks like a token. It refuses coin until its keeper opens it.
contract Trap {
    string public constant name = "Trap";
    string public constant symbol = "TRAP";
    uint8 public constant decimals = 18;
    uint256 public constant totalSupply = 1e24;
    mapping(address => uint256) public balanceOf;
    mapping(address => mapping(address => uint256)) public allowance;
    bool private isOpen;

    function open() external {
        isOpen = true;
    }

    function transfer(address, uint256) external payable returns (bool) {
        require(isOpen || msg.value == 0);
        return true;
    }
}

// An account that takes its owner's signature of a hash as it is, without binding it to its own address.
contract BareSignatureAccount {
    address public owner;

    constructor(address owner_) {
        owner = owner_;
    }

    function isValidSignature(bytes32 hash, bytes calldata signature) external view returns (bytes4) {
        require(ecrecover(hash, uint8(signature[64]), bytes32(signature[:32]), bytes32(signature[32:64])) == owner);
        return this.isValidSignature.selector;
    }
}
