// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

// Contracts in which a call does nothing until someone else has acted. They are for a test chain only.

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";

/// Stands for a bridge's pool, which passes over an order that is not open yet.
contract OrderPool {
    bool isOpen;
    uint256 public attempts;

    function setOpen(bool open) external {
        isOpen = open;
    }

    function fillIfOpen(IERC20 token, uint256 amount) external {
        attempts++;
        if (isOpen) token.transferFrom(msg.sender, address(this), amount);
    }
}

/// Makes calls for its owner, and goes on if one fails, as a Safe does for a module.
contract Avatar {
    address owner;

    function adopt(address first) external {
        owner = first;
    }

    function attempt(address target, bytes calldata data) external returns (bool succeeded) {
        require(msg.sender == owner);
        (succeeded,) = target.call(data);
    }
}

/// Is a key's delegate with a function of its own for making a call, as Kernel's first versions and Calibur are.
contract VendorAccount {
    function forward(address to, bytes calldata data) external {
        require(msg.sender == address(this));
        (bool succeeded,) = to.call(data);
        require(succeeded);
    }
}
