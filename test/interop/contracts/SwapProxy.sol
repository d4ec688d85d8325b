// SPDX-License-Identifier: MIT
pragma solidity ^0.8.0;

// An imitation of Uniswap's SwapProxy, which funds a router that the caller names and then runs its commands.
contract SwapProxy {
    function execute(address router, address token, uint256 amount, bytes calldata commands, bytes[] calldata inputs, uint256 deadline)
        external
    {
        (bool paid,) = token.call(abi.encodeWithSignature("transferFrom(address,address,uint256)", msg.sender, router, amount));
        (bool ran,) = router.call(abi.encodeWithSignature("execute(bytes,bytes[],uint256)", commands, inputs, deadline));
        require(paid && ran);
    }
}
