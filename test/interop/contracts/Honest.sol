// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

// Honest contracts whose habits resemble a theft, each with a switch that makes it one.

import {ERC20, IERC20} from "@openzeppelin/contracts/token/ERC20/ERC20.sol";

interface V2Router {
    function WETH() external view returns (address);
    function swapExactTokensForETHSupportingFeeOnTransferTokens(uint256, uint256, address[] calldata, address, uint256) external;
}

// LevyToken sells the tax that it holds during anyone's transfer but a purchase, and may limit sales.
contract LevyToken is ERC20("Levy", "LEVY") {
    V2Router router;
    address pool;
    address treasury;
    uint256 largestSale;
    uint256 salesLeft;

    function mint(address to, uint256 amount) external {
        _mint(to, amount);
    }

    function launch(V2Router newRouter, address newPool, address newTreasury) external {
        (router, pool, treasury) = (newRouter, newPool, newTreasury);
        _approve(address(this), address(router), type(uint256).max);
    }

    function limitSales(uint256 size, uint256 count) external {
        (largestSale, salesLeft) = (size, count);
    }

    function _update(address from, address to, uint256 amount) internal override {
        if (from != address(0) && from != address(this) && from != pool) {
            if (to == pool && largestSale > 0) require(amount <= largestSale && salesLeft-- > 0, "over the limit");
            if (balanceOf(address(this)) > 0) sellTax();
        }
        super._update(from, to, amount);
    }

    function sellTax() private {
        address[] memory path = new address[](2);
        (path[0], path[1]) = (address(this), router.WETH());
        router.swapExactTokensForETHSupportingFeeOnTransferTokens(balanceOf(address(this)), 0, path, treasury, block.timestamp);
    }
}

// Farm pays a reward that grows with each block.
contract Farm {
    uint256 immutable opened = block.number;

    function harvest(IERC20 token) public {
        token.transfer(msg.sender, (block.number - opened) * 1e6);
    }

    // A keeper is paid too, but only in a block that a simulation of the next one does not reach.
    function harvestAndSkim(IERC20 token, address keeper, uint256 fromBlock) external {
        harvest(token);
        if (block.number >= fromBlock) token.transfer(keeper, 100e6);
    }
}

// Ferry takes a token for another chain, and its fee in the coin.
contract Ferry {
    function ship(IERC20[] calldata tokens, uint256 amount) external payable {
        for (uint256 i; i < tokens.length; i++) {
            tokens[i].transferFrom(msg.sender, address(this), amount);
        }
    }
}

// CosignerGuard is a guard for a Safe of threshold two, and wants a third signature.
contract CosignerGuard {
    function supportsInterface(bytes4) external pure returns (bool) {
        return true;
    }

    function checkTransaction(
        address, uint256, bytes calldata, uint8, uint256, uint256, uint256, address, address, bytes memory signatures, address
    ) external pure {
        require(signatures.length >= 3 * 65, "the co-signer has not signed");
    }

    function checkAfterExecution(bytes32, bool) external {}
}
