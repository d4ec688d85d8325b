// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

import {ERC20} from "@openzeppelin/contracts/token/ERC20/ERC20.sol";
import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";

/// A token whose transfer also pays the recipient all that it holds of another. It is for a test chain only.
contract PayingToken is ERC20 {
    IERC20 immutable other;

    constructor(IERC20 other_, address holder) ERC20("Paying Token", "PAY") {
        other = other_;
        _mint(holder, 1e18);
    }

    function transfer(address to, uint256 amount) public override returns (bool) {
        other.transfer(to, other.balanceOf(address(this)));
        return super.transfer(to, amount);
    }
}
