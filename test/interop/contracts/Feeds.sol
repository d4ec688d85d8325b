// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

// Answers as a Chainlink feed does, with whatever it was told. It stands in for a price feed or a sequencer's.
contract PriceFeed {
    string public description;
    uint8 public decimals;
    int256 answer;
    uint256 age;

    // The answer stays as old as it is told to be, however far the chain's clock moves.
    function set(string calldata description_, uint8 decimals_, int256 answer_, uint256 age_) external {
        description = description_;
        decimals = decimals_;
        answer = answer_;
        age = age_;
    }

    function latestRoundData() external view returns (uint80, int256, uint256, uint256, uint80) {
        return (1, answer, block.timestamp - age, block.timestamp - age, 1);
    }
}
