// SPDX-License-Identifier: MIT
pragma solidity ^0.8.30;

import {BareToken} from "Tokens.sol";

// Registries with the interfaces of KaiSign's generations, and what they lean on.
// Functions that no real contract has are marked as shortcuts.

BareToken constant BOND = BareToken(address(uint160(uint256(keccak256("devnet contract BondToken")))));
Oracle constant ORACLE = Oracle(address(uint160(uint256(keccak256("devnet contract Oracle")))));
uint256 constant MIN_BOND = 0.1 ether;

contract BondToken is BareToken {
    string public constant symbol = "BOND";
    uint8 public constant decimals = 18;
}

/// Decides questions as Reality.eth does: the last answer stands after two days, and each doubles the bond.
contract Oracle {
    mapping(bytes32 => uint256) public getBond;
    mapping(bytes32 => bytes32) public getBestAnswer;
    mapping(bytes32 => uint32) public getFinalizeTS;

    function submitAnswerERC20(bytes32 question, bytes32 answer, uint256 maxPrevious, uint256 tokens) external {
        require(!isFinalized(question), "closed");
        require(tokens >= MIN_BOND && tokens >= 2 * getBond[question], "bond too low");
        require(maxPrevious == 0 || getBond[question] <= maxPrevious, "outbid");
        BOND.transferFrom(msg.sender, address(this), tokens);
        (getBond[question], getBestAnswer[question], getFinalizeTS[question]) = (tokens, answer, uint32(block.timestamp + 48 hours));
    }

    function isFinalized(bytes32 question) public view returns (bool) {
        return getFinalizeTS[question] != 0 && getFinalizeTS[question] <= block.timestamp;
    }

    function resultFor(bytes32 question) external view returns (bytes32) {
        require(isFinalized(question), "still open");
        return getBestAnswer[question];
    }

    /// A shortcut past the vote.
    function settle(bytes32 question, bytes32 answer) external {
        (getBestAnswer[question], getFinalizeTS[question]) = (answer, uint32(block.timestamp));
    }
}

/// Commit, reveal, vote and revocation. A key is a code hash or, in generation C, an address.
abstract contract Records {
    struct Record {
        uint256[7] head; // uid, chain, key, blob hash, metadata hash, attester, time
        uint256 index;
        uint256 revoked;
        uint256 finalizedAt;
        uint256 revokeProposedAt;
        uint256 revokeProposer;
        uint256 revokeIndex;
        uint256 revokeAttempt;
    }

    struct Commit {
        uint256 chainId;
        bytes32 key;
        uint256 time;
    }

    event LogCommitSpec(address indexed committer, bytes32 indexed commitmentId, uint256 chainId, bytes32 key);
    event LogRevealSpec(address indexed creator, bytes32 indexed uid, bytes32 indexed blobHash, bytes32 commitmentId, uint256 chainId, bytes32 key);
    event QuestionCreated(bytes32 indexed uid, bytes32 indexed questionId, uint256 bond);
    event RevokeQuestionCreated(bytes32 indexed uid, bytes32 indexed questionId, uint256 bond);

    BareToken public constant bondToken = BOND;
    Oracle public constant realityETH = ORACLE;
    uint256 public constant minBond = MIN_BOND;

    mapping(bytes32 => Record) internal records;
    mapping(bytes32 => Commit) private commits;
    mapping(uint256 => mapping(bytes32 => bytes32[])) internal approved;
    uint256 private count;

    function commit(bytes32 commitment, uint256 chainId, bytes32 key) internal returns (bytes32 id) {
        require(chainId != 0 && key != 0, "no target");
        id = keccak256(abi.encode(commitment, msg.sender, chainId, key, block.timestamp));
        commits[id] = Commit(chainId, key, block.timestamp);
        emit LogCommitSpec(msg.sender, id, chainId, key);
    }

    function reveal(bytes32 id, bytes32 blobHash, uint256 nonce, bytes32 metadataHash, uint256 bond) internal returns (bytes32 uid) {
        Commit memory c = commits[id];
        delete commits[id];
        require(id == keccak256(abi.encode(keccak256(abi.encode(blobHash, nonce)), msg.sender, c.chainId, c.key, c.time)), "not committed");
        require(block.timestamp > c.time, "too early");
        uid = keccak256(abi.encode(c.chainId, c.key, blobHash, msg.sender, block.timestamp));
        records[uid].head = [uint256(uid), c.chainId, uint256(c.key), uint256(blobHash), uint256(metadataHash), uint160(msg.sender), block.timestamp];
        emit LogRevealSpec(msg.sender, uid, blobHash, id, c.chainId, c.key);
        emit QuestionCreated(uid, question(uid), bond);
    }

    function take(uint256 bond) internal {
        require(bond >= MIN_BOND, "bond too low");
        BOND.transferFrom(msg.sender, address(ORACLE), bond);
    }

    function question(bytes32 uid) private view returns (bytes32) {
        return keccak256(abi.encode(address(this), uid, records[uid].revokeAttempt));
    }

    function decide(bytes32 uid) internal returns (bool yes) {
        Record storage r = records[uid];
        require(r.head[6] != 0 && r.finalizedAt == 0, "not pending");
        yes = uint256(ORACLE.resultFor(question(uid))) == 1;
        r.finalizedAt = block.timestamp;
        if (yes) {
            r.index = ++count;
            approved[r.head[1]][bytes32(r.head[2])].push(uid);
        } else {
            r.revoked = 1;
        }
    }

    function proposeRevoke(bytes32 uid, uint256 bond) external {
        Record storage r = records[uid];
        require(r.finalizedAt != 0 && r.revoked == 0 && r.revokeProposedAt == 0, "not approved");
        take(bond);
        (r.revokeProposedAt, r.revokeProposer) = (block.timestamp, uint160(msg.sender));
        r.revokeAttempt++;
        emit RevokeQuestionCreated(uid, question(uid), bond);
    }

    function decideRevoke(bytes32 uid) internal returns (bool yes) {
        Record storage r = records[uid];
        require(r.revokeProposedAt != 0 && r.revoked == 0, "not challenged");
        yes = uint256(ORACLE.resultFor(question(uid))) == 1;
        if (yes) (r.revoked, r.revokeIndex) = (1, ++count);
        else (r.revokeProposedAt, r.revokeProposer) = (0, 0);
    }

    function latest(uint256 chainId, bytes32 key) internal view returns (bytes32, bool) {
        bytes32[] storage uids = approved[chainId][key];
        for (uint256 i = uids.length; i > 0; i--) {
            if (records[uids[i - 1]].revoked == 0) return (uids[i - 1], true);
        }
        return (0, false);
    }

    function getAttestation(bytes32 uid) external view {
        bytes memory words = layOut(records[uid]);
        assembly ("memory-safe") {
            return(add(words, 32), mload(words))
        }
    }

    function layOut(Record memory r) internal pure virtual returns (bytes memory) {
        return abi.encode(r.head, r.revoked, r.finalizedAt, r.revokeProposedAt, r.revokeProposer, r.revokeAttempt);
    }
}

abstract contract ByCode is Records {
    function commitSpec(bytes32 commitment, uint256 chainId, bytes32 codeHash) external returns (bytes32) {
        return commit(commitment, chainId, codeHash);
    }

    function getLatestSpecForBytecode(uint256 chainId, bytes32 codeHash) external view returns (bytes32, bool) {
        return latest(chainId, codeHash);
    }

    function getSpecsForBytecode(uint256 chainId, bytes32 codeHash) external view returns (bytes32[] memory) {
        return approved[chainId][codeHash];
    }
}

abstract contract TokenBonded is Records {
    function revealSpec(bytes32 id, bytes32 blobHash, uint256 nonce, bytes32 metadataHash, uint256 bond) external returns (bytes32) {
        take(bond);
        return reveal(id, blobHash, nonce, metadataHash, bond);
    }
}

/// The append-only tree of generations A and B.
abstract contract Appending is ByCode {
    bytes32 public merkleRoot;
    bytes32[20] private lefts;
    uint256 private size;

    function finalize(bytes32 uid) external {
        if (decide(uid)) append(leafOf(records[uid], false));
    }

    function finalizeRevoke(bytes32 uid) external {
        if (decideRevoke(uid)) append(leafOf(records[uid], true));
    }

    function append(bytes32 node) private {
        bytes32 empty;
        for (uint256 level; level < 20; level++) {
            if (size >> level & 1 == 0) (lefts[level], node) = (node, keccak256(abi.encode(node, empty)));
            else node = keccak256(abi.encode(lefts[level], node));
            empty = keccak256(abi.encode(empty, empty));
        }
        (merkleRoot, size) = (node, size + 1);
    }

    function leafOf(Record storage r, bool revoked) internal view virtual returns (bytes32);
}

abstract contract Indexed is Appending {
    bytes32 public constant LEAF_TYPEHASH =
        keccak256("RegistryLeaf(uint256 chainId,bytes32 extcodehash,bytes32 metadataHash,uint256 idx,bool revoked)");

    function computeAttestationLeaf(bytes32 uid) external view returns (bytes32) {
        require(records[uid].finalizedAt != 0, "pending");
        return leafOf(records[uid], records[uid].revoked == 1);
    }

    function leafOf(Record storage r, bool revoked) internal view override returns (bytes32) {
        return keccak256(abi.encode(LEAF_TYPEHASH, r.head[1], r.head[2], r.head[4], revoked ? r.revokeIndex : r.index, revoked));
    }
}

/// Has the first layout of a record, and takes its bond in the coin.
contract RegistryA1 is Indexed {
    function revealSpec(bytes32 id, bytes32 blobHash, uint256 nonce, bytes32 metadataHash) external payable returns (bytes32) {
        return reveal(id, blobHash, nonce, metadataHash, msg.value);
    }

    function layOut(Record memory r) internal pure override returns (bytes memory) {
        return abi.encode(r.head, r.index, r.revoked, r.finalizedAt, r.revokeProposedAt, r.revokeProposer);
    }
}

contract RegistryA is Indexed, TokenBonded {
    function layOut(Record memory r) internal pure override returns (bytes memory) {
        return abi.encode(r);
    }
}

contract RegistryB is Appending, TokenBonded {
    bytes32 public constant LEAF_TYPEHASH = keccak256("RegistryLeaf(uint256 chainId,bytes32 extcodehash,bytes32 metadataHash,bool revoked)");

    function computeAttestationLeaf(bytes32 uid, bool revoked) external view returns (bytes32) {
        return leafOf(records[uid], revoked);
    }

    function leafOf(Record storage r, bool revoked) internal view override returns (bytes32) {
        return keccak256(abi.encode(LEAF_TYPEHASH, r.head[1], r.head[2], r.head[4], revoked));
    }
}

/// The sparse tree of generations C0 and C, of which only the root is kept.
abstract contract Sparse is TokenBonded {
    event SmtRootUpdated(bytes32 indexed newRoot, bytes32 indexed key, bytes32 oldLeaf, bytes32 newLeaf);
    event Imported(bytes32 indexed newRoot, bytes32 indexed key, bytes32 oldLeaf, bytes32 newLeaf);

    bytes32 public smtRoot;

    function finalize(bytes32 uid, bytes32[] calldata siblings) external {
        (bytes32 slot, bytes32 leaf) = place(records[uid].head[1], records[uid].head[2], records[uid].head[4]);
        if (decide(uid)) emit SmtRootUpdated(swap(slot, 0, leaf, siblings), slot, 0, leaf);
    }

    function finalizeRevoke(bytes32 uid, bytes32[] calldata siblings) external {
        (bytes32 slot, bytes32 leaf) = place(records[uid].head[1], records[uid].head[2], records[uid].head[4]);
        if (decideRevoke(uid)) emit SmtRootUpdated(swap(slot, leaf, 0, siblings), slot, leaf, 0);
    }

    /// A shortcut for the owner's import, which leaves neither a record nor an SmtRootUpdated.
    function importLeaf(uint256 chainId, bytes32 key, bytes32 metadataHash, bytes32[] calldata siblings) external {
        (bytes32 slot, bytes32 leaf) = place(chainId, uint256(key), uint256(metadataHash));
        emit Imported(swap(slot, 0, leaf, siblings), slot, 0, leaf);
    }

    /// A shortcut that revokes a leaf which has no record.
    function removeLeaf(uint256 chainId, bytes32 key, bytes32 metadataHash, bytes32[] calldata siblings) external {
        (bytes32 slot, bytes32 leaf) = place(chainId, uint256(key), uint256(metadataHash));
        emit SmtRootUpdated(swap(slot, leaf, 0, siblings), slot, leaf, 0);
    }

    function place(uint256 chainId, uint256 key, uint256 metadataHash) private pure returns (bytes32 slot, bytes32 leaf) {
        return (keccak256(abi.encode(chainId, key)), keccak256(abi.encode(typeHash(), chainId, key, metadataHash)));
    }

    function swap(bytes32 slot, bytes32 oldLeaf, bytes32 newLeaf, bytes32[] calldata siblings) private returns (bytes32) {
        require(siblings.length == 256 && climb(slot, oldLeaf, siblings) == smtRoot, "bad proof");
        return smtRoot = climb(slot, newLeaf, siblings);
    }

    function climb(bytes32 slot, bytes32 node, bytes32[] calldata siblings) private pure returns (bytes32) {
        for (uint256 bit; bit < 256; bit++) {
            bytes32 other = siblings[255 - bit];
            if (node | other == 0) continue;
            node = keccak256(uint256(slot) >> bit & 1 == 0 ? abi.encode(node, other) : abi.encode(other, node));
        }
        return node;
    }

    function typeHash() internal pure virtual returns (bytes32);
}

contract RegistryC0 is Sparse, ByCode {
    bytes32 public constant LEAF_TYPEHASH = keccak256("RegistryLeaf(uint256 chainId,bytes32 extcodehash,bytes32 metadataHash)");

    function typeHash() internal pure override returns (bytes32) {
        return LEAF_TYPEHASH;
    }
}

/// Hides its type hash, as the real one may. Its commit call is a guess: C0's, with an address.
contract RegistryC is Sparse {
    function commitSpec(bytes32 commitment, uint256 chainId, address target) external returns (bytes32) {
        return commit(commitment, chainId, bytes32(uint256(uint160(target))));
    }

    function getLatestSpecForTarget(uint256 chainId, address target) external view returns (bytes32, bool) {
        return latest(chainId, bytes32(uint256(uint160(target))));
    }

    function typeHash() internal pure override returns (bytes32) {
        return keccak256("RegistryLeaf(uint256 chainId,address target,bytes32 metadataHash)");
    }
}

/// Submits for anyone, with bonds of its own, to the registry that it was told.
contract Sponsor {
    address private registry;

    function serve(address newRegistry) external {
        registry = newRegistry;
        BOND.approve(newRegistry, type(uint256).max);
    }

    function sponsoredCommit(bytes32 commitment, uint256 chainId, bytes32 codeHash) external returns (bytes32) {
        return ByCode(registry).commitSpec(commitment, chainId, codeHash);
    }

    function sponsoredCommit(bytes32 commitment, uint256 chainId, address target) external returns (bytes32) {
        return RegistryC(registry).commitSpec(commitment, chainId, target);
    }

    function sponsoredReveal(bytes32 id, bytes32 blobHash, uint256 nonce, bytes32 metadataHash) external returns (bytes32) {
        return TokenBonded(registry).revealSpec(id, blobHash, nonce, metadataHash, MIN_BOND);
    }
}

/// The part of the Ethereum Attestation Service that revokes signatures made off chain.
contract EAS {
    mapping(address => mapping(bytes32 => uint64)) public getRevokeOffchain;

    function revokeOffchain(bytes32 uid) external returns (uint64) {
        require(getRevokeOffchain[msg.sender][uid] == 0, "already revoked");
        return getRevokeOffchain[msg.sender][uid] = uint64(block.timestamp);
    }
}
