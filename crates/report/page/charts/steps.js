// Items on their way between nodes, as the sequence chart and the replay both read them.

const KIND_NAMES = { tx: "Transaction", rb: "RB", ib: "IB", eb: "EB", vote: "Vote" };

/** A hop starts when its sender last made or got the item. */
function hopsOf(rows) {
  const had = new Map();
  return rows.map(([time, node, from, kind, item]) => {
    const key = (holder) => `${holder} ${kind} ${item}`;
    const start = had.get(key(from)) ?? time;
    // A node hears the same vote from many, and that is not when it sends its own.
    if (from === null || !had.has(key(node))) had.set(key(node), time);
    return { time, node, from, kind, item, start };
  });
}

function kindName(kind) {
  return lookUp(KIND_NAMES, kind) ?? kind;
}

function nodeName(scene, id) {
  return scene.nodes[id]?.[0];
}

function stepText(scene, { time, node, from, kind, item }) {
  const act = kind === "committed" ? `committed block ${item}` : `${from === null ? "made" : "got"} ${kindName(kind)} ${item}`;
  return `${number(time, 8)} s: ${nodeName(scene, node)} ${act}${from === null ? "" : ` from ${nodeName(scene, from)}`}`;
}

function stepTable(scene, hops) {
  return [["time_s", "node", "from", "kind", "item"], ...hops.map((hop) => [hop.time, nodeName(scene, hop.node), nodeName(scene, hop.from), hop.kind, hop.item])];
}
