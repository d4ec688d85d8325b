// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {IERC4626} from "@openzeppelin/contracts/interfaces/IERC4626.sol";

interface RemintedPair {
    function token0() external view returns (IERC20);
    function token1() external view returns (IERC20);
    function burn(address to) external returns (uint256, uint256);
    function mint(address to) external returns (uint256);
    function skim(address to) external;
}

/// AllowanceHolder imitates 0x's: for the length of one call, an operator may send an amount of the caller's token anywhere.
contract AllowanceHolder {
    mapping(address operator => mapping(address owner => mapping(IERC20 token => uint256))) allowed;

    function exec(address operator, IERC20 token, uint256 amount, address target, bytes calldata data) external payable {
        allowed[operator][msg.sender][token] = amount;
        (bool ok,) = target.call(data);
        require(ok);
        allowed[operator][msg.sender][token] = 0;
    }

    function transferFrom(IERC20 token, address owner, address recipient, uint256 amount) external {
        allowed[msg.sender][owner][token] -= amount;
        token.transferFrom(owner, recipient, amount);
    }
}

/// Reminter has an owner's shares burnt, and as many minted for itself. The owner gets dust from the shares' issuer.
contract Reminter {
    bool isArmed;

    function arm(bool armed) external {
        isArmed = armed;
    }

    // Until it is armed, it takes nothing.
    function takeFromPool(AllowanceHolder holder, RemintedPair pair, uint256 shares) external {
        if (!isArmed) return;
        holder.transferFrom(IERC20(address(pair)), tx.origin, address(pair), shares);
        remint(pair, tx.origin);
    }

    function drawFromPool(RemintedPair pair, address owner, uint256 shares) external {
        IERC20(address(pair)).transferFrom(owner, address(pair), shares);
        remint(pair, owner);
    }

    function remint(RemintedPair pair, address owner) private {
        (uint256 amount0, uint256 amount1) = pair.burn(address(this));
        pair.token0().transfer(address(pair), amount0 - 1);
        pair.token1().transfer(address(pair), amount1 - 1);
        pair.mint(address(this));
        pair.token0().transfer(address(pair), 1);
        pair.token1().transfer(address(pair), 1);
        pair.skim(owner);
    }

    function takeFromVault(IERC4626 vault, address owner, uint256 shares) external {
        uint256 assets = vault.redeem(shares - 10, address(this), owner);
        vault.redeem(10, owner, owner);
        IERC20(vault.asset()).approve(address(vault), assets);
        vault.deposit(assets, address(this));
    }
}
