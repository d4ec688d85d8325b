// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

/// Prop makes one call of its maker's choice whenever it is poked, until its maker clears that.
contract Prop {
    address target;
    bytes data;

    function arm(address nextTarget, bytes calldata nextData) external {
        target = nextTarget;
        data = nextData;
    }

    function run(address to, bytes memory input) public {
        (bool ok,) = to.call(input);
        require(ok);
    }

    function poke() external {
        if (target != address(0)) run(target, data);
    }
}
