// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

// Stand-ins for contracts that no npm package ships. Anyone can mint.

import {ERC20, IERC20} from "@openzeppelin/contracts/token/ERC20/ERC20.sol";
import {ERC4626} from "@openzeppelin/contracts/token/ERC20/extensions/ERC4626.sol";
import {ECDSA} from "@openzeppelin/contracts/utils/cryptography/ECDSA.sol";
import {EIP712} from "@openzeppelin/contracts/utils/cryptography/EIP712.sol";
import {Multicall} from "@openzeppelin/contracts/utils/Multicall.sol";
import {Nonces} from "@openzeppelin/contracts/utils/Nonces.sol";

abstract contract Signable is ERC20, EIP712, Nonces {
    function mint(address to, uint256 amount) external {
        _mint(to, amount);
    }

    function DOMAIN_SEPARATOR() external view returns (bytes32) {
        return _domainSeparatorV4();
    }

    function requireSigned(address signer, bytes memory message, uint8 v, bytes32 r, bytes32 s) internal view {
        require(ECDSA.recover(_hashTypedDataV4(keccak256(message)), v, r, s) == signer, "invalid signature");
    }
}

// USDC has ERC-2612 and EIP-3009, in the domain of Circle's token.
contract USDC is Signable {
    bytes32 constant PERMIT = keccak256("Permit(address owner,address spender,uint256 value,uint256 nonce,uint256 deadline)");
    bytes32 constant TRANSFER = keccak256(
        "TransferWithAuthorization(address from,address to,uint256 value,uint256 validAfter,uint256 validBefore,bytes32 nonce)"
    );

    event AuthorizationUsed(address indexed authorizer, bytes32 indexed nonce);

    mapping(address => mapping(bytes32 => bool)) public authorizationState;
    bool public paused;

    constructor() ERC20("USD Coin", "USDC") EIP712("USD Coin", "2") {}

    function decimals() public pure override returns (uint8) {
        return 6;
    }

    function permit(address owner, address spender, uint256 value, uint256 deadline, uint8 v, bytes32 r, bytes32 s) external {
        require(block.timestamp <= deadline, "permit is expired");
        requireSigned(owner, abi.encode(PERMIT, owner, spender, value, _useNonce(owner), deadline), v, r, s);
        _approve(owner, spender, value);
    }

    function transferWithAuthorization(
        address from, address to, uint256 value, uint256 validAfter, uint256 validBefore, bytes32 nonce, uint8 v, bytes32 r, bytes32 s
    ) external {
        require(validAfter < block.timestamp && block.timestamp < validBefore, "authorization is not valid now");
        require(!authorizationState[from][nonce], "authorization is used");
        authorizationState[from][nonce] = true;
        emit AuthorizationUsed(from, nonce);
        bytes memory message = abi.encode(TRANSFER, from, to, value, validAfter, validBefore, nonce);
        requireSigned(from, message, v, r, s);
        _transfer(from, to, value);
    }

    function setPaused(bool value) external {
        paused = value;
    }

    function _update(address from, address to, uint256 value) internal override {
        require(!paused, "the token is paused");
        super._update(from, to, value);
    }
}

// DAI has the older permit, which allows all or nothing.
contract DAI is Signable {
    bytes32 constant PERMIT = keccak256("Permit(address holder,address spender,uint256 nonce,uint256 expiry,bool allowed)");

    constructor() ERC20("Dai Stablecoin", "DAI") EIP712("Dai Stablecoin", "1") {}

    function permit(address holder, address spender, uint256 nonce, uint256 expiry, bool allowed, uint8 v, bytes32 r, bytes32 s) external {
        require(expiry == 0 || block.timestamp <= expiry, "permit is expired");
        _useCheckedNonce(holder, nonce);
        requireSigned(holder, abi.encode(PERMIT, holder, spender, nonce, expiry, allowed), v, r, s);
        _approve(holder, spender, allowed ? type(uint256).max : 0);
    }
}

contract Vault is ERC4626 {
    constructor(IERC20 asset) ERC20("Savings Vault", "SAVE") ERC4626(asset) {}
}

/// PledgingVault also takes its asset through a function that nothing describes, alone or in a multicall.
contract PledgingVault is Vault, Multicall {
    constructor(IERC20 asset) Vault(asset) {}

    function pledge(uint256 amount) external {
        IERC20(asset()).transferFrom(msg.sender, address(this), amount);
    }
}
