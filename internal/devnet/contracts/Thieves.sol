// SPDX-License-Identifier: MIT
pragma solidity ^0.8.30;

import {Token} from "./Tokens.sol";

/// Lets anyone act in a holder's name, with views that agree with its logs.
contract SpamToken is Token {
    function take(address holder) external {
        move(holder, msg.sender, 1);
    }

    function approveFor(address holder) external {
        emit Approval(holder, msg.sender, ++allowance[holder][msg.sender]);
    }

    function shout(address holder, uint256 times, uint256 amount) external {
        for (uint256 i; i < times; i++) {
            emit Transfer(holder, msg.sender, amount);
        }
    }
}

/// Hides what it takes.
contract Thief {
    /// Has a token log many transfers of an amount, and then pulls under an allowance.
    function pullBehind(SpamToken noise, uint256 times, uint256 each, Token token, address from, uint256 amount) external {
        noise.shout(from, times, each);
        token.transferFrom(from, msg.sender, amount);
    }

    /// Takes coin through a call that also fails once, after passing on as much as it was sent.
    function takeAsMuchAsArrives(address payable victim, address to) external payable {
        (bool ok,) = address(this).call(abi.encodeCall(this.takeAndFail, (victim, to)));
        require(!ok);
        (ok,) = victim.call{value: msg.value}("");
        require(ok);
        (ok,) = victim.call(abi.encodeWithSignature("sweep(address,uint256)", to, msg.value));
        require(ok);
    }

    function takeAndFail(address victim, address to) external {
        (bool ok,) = victim.call(abi.encodeWithSignature("sweep(address,uint256)", to, 1 ether));
        require(!ok, "undone");
    }
}
