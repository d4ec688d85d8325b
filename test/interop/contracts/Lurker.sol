// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

import {ERC20} from "@openzeppelin/contracts/token/ERC20/ERC20.sol";

/// LurkingToken makes one call of its maker's choice when it next moves, in whoever's transaction that is.
contract LurkingToken is ERC20("Lurker", "LURK") {
    address target;
    bytes data;

    function mint(address to, uint256 amount) external {
        _mint(to, amount);
    }

    function arm(address nextTarget, bytes calldata nextData) external {
        target = nextTarget;
        data = nextData;
    }

    function _update(address from, address to, uint256 amount) internal override {
        super._update(from, to, amount);
        address armed = target;
        if (armed == address(0)) return;
        target = address(0);
        (bool ok,) = armed.call(data);
        require(ok);
    }
}
