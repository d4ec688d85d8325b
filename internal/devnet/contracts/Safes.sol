// SPDX-License-Identifier: MIT
pragma solidity ^0.8.30;

/// Answers, stores and hashes as Safe 1.4.1 does. It has no modules, guards,
/// refunds or contract signatures, and its owners never change.
contract Multisig {
    string public constant VERSION = "1.4.1";
    address private constant SENTINEL = address(1);

    address public masterCopy;
    mapping(address => address) private modules;
    mapping(address => address) private owners;
    uint256 private ownerCount;
    uint256 public getThreshold;
    uint256 public nonce;
    bytes32 private unused;
    mapping(bytes32 => uint256) private signedMessages;
    mapping(address => mapping(bytes32 => uint256)) public approvedHashes;

    event ApproveHash(bytes32 indexed hash, address indexed owner);
    event ExecutionSuccess(bytes32 indexed hash, uint256 payment);
    event ExecutionFailure(bytes32 indexed hash, uint256 payment);

    function setup(address[] calldata list, uint256 threshold) external {
        require(getThreshold == 0, "already set up");
        address last = SENTINEL;
        for (uint256 i; i < list.length; i++) {
            owners[last] = list[i];
            last = list[i];
        }
        owners[last] = modules[SENTINEL] = SENTINEL;
        (ownerCount, getThreshold) = (list.length, threshold);
    }

    function getOwners() external view returns (address[] memory list) {
        list = new address[](ownerCount);
        address owner = SENTINEL;
        for (uint256 i; i < list.length; i++) {
            list[i] = owner = owners[owner];
        }
    }

    function approveHash(bytes32 hash) external {
        require(owners[msg.sender] != address(0), "not an owner");
        approvedHashes[msg.sender][hash] = 1;
        emit ApproveHash(hash, msg.sender);
    }

    function getTransactionHash(
        address to, uint256 value, bytes memory data, uint8 operation, uint256 safeTxGas, uint256 baseGas,
        uint256 gasPrice, address gasToken, address refundReceiver, uint256 at_
    ) public view returns (bytes32) {
        bytes32 domain = keccak256(abi.encode(keccak256("EIP712Domain(uint256 chainId,address verifyingContract)"), block.chainid, this));
        bytes32 kind = keccak256(
            "SafeTx(address to,uint256 value,bytes data,uint8 operation,uint256 safeTxGas,uint256 baseGas,"
            "uint256 gasPrice,address gasToken,address refundReceiver,uint256 nonce)"
        );
        bytes32 fields = keccak256(abi.encode(kind, to, value, keccak256(data), operation, safeTxGas, baseGas, gasPrice, gasToken, refundReceiver, at_));
        return keccak256(abi.encodePacked(hex"1901", domain, fields));
    }

    function execTransaction(
        address to, uint256 value, bytes memory data, uint8 operation, uint256 safeTxGas, uint256 baseGas,
        uint256 gasPrice, address gasToken, address refundReceiver, bytes memory signatures
    ) external payable returns (bool ok) {
        require(gasPrice == 0, "no refunds");
        bytes32 hash = getTransactionHash(to, value, data, operation, safeTxGas, baseGas, gasPrice, gasToken, refundReceiver, nonce++);
        checkSignatures(hash, signatures);
        (ok,) = operation == 1 ? to.delegatecall(data) : to.call{value: value}(data);
        require(ok || safeTxGas != 0, "GS013");
        if (ok) emit ExecutionSuccess(hash, 0);
        else emit ExecutionFailure(hash, 0);
    }

    function checkSignatures(bytes32 hash, bytes memory signatures) private view {
        require(getThreshold > 0 && signatures.length >= 65 * getThreshold, "too few signatures");
        address last = SENTINEL;
        for (uint256 i; i < getThreshold; i++) {
            bytes32 r;
            bytes32 s;
            assembly ("memory-safe") {
                r := mload(add(signatures, add(32, mul(i, 65))))
                s := mload(add(signatures, add(64, mul(i, 65))))
            }
            uint8 v = uint8(signatures[65 * i + 64]);
            address owner = v == 1 ? address(uint160(uint256(r))) : ecrecover(hash, v, r, s);
            require(v != 1 || owner == msg.sender || approvedHashes[owner][hash] != 0, "not approved");
            require(owner > last && owners[owner] != address(0), "not an owner, or out of order");
            last = owner;
        }
    }
}

/// Runs the code whose address is in slot 0.
contract MultisigProxy {
    address public masterCopy;

    constructor(address singleton) {
        masterCopy = singleton;
    }

    receive() external payable {}

    fallback(bytes calldata input) external payable returns (bytes memory) {
        (bool ok, bytes memory output) = masterCopy.delegatecall(input);
        if (!ok) {
            assembly ("memory-safe") {
                revert(add(output, 32), mload(output))
            }
        }
        return output;
    }
}

contract MultisigFactory {
    event Created(address indexed proxy);

    function create(address singleton, address[] calldata owners, uint256 threshold) external {
        address proxy = address(new MultisigProxy(singleton));
        Multisig(proxy).setup(owners, threshold);
        emit Created(proxy);
    }
}

/// Looks like a token. Reached by a delegatecall, it makes the recipient the caller's singleton.
contract Usurper {
    address private singleton;

    function transfer(address to, uint256) external {
        singleton = to;
    }
}
