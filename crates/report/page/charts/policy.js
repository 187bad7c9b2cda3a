// What an `optimal` miner does in each state, and what that earns.

const ACTIONS = ["adopt", "override", "match", "wait"];
const FORK_WORDS = [["after another's block", "relevant"], ["after its own block", "irrelevant"], ["during a tie", "active"]];

/** @returns {Chart | null} */
function policyChart({ policies }) {
  const names = Object.keys(policies);
  const node = menu("policy.node", "Miner", names.map((name) => [name, name]), "", { isHidden: () => names.length < 2 });
  const fork = menu("policy.fork", "When", FORK_WORDS);
  const make = (get) => {
    const rows = policies[get(node)].filter((row) => row[2] === get(fork));
    const cells = (action, index) => {
      const some = rows.filter((row) => row[3] === action);
      const [y, x] = [0, 1].map((side) => some.map((row) => row[side]));
      const look = { marker: { symbol: "square", size: 19, color: colour(index) }, text: action[0].toUpperCase(), textfont: { color: LOOK.theme.card, size: 11 } };
      return { type: "scatter", mode: "markers+text", name: capitalised(action), x, y, ...look, hovertext: some.map((row) => `Own ${row[0]}, public ${row[1]}: ${action}`), hoverinfo: "text" };
    };
    const side = (name) => axis(name, "blocks", { dtick: 2, showgrid: false, zeroline: false });
    return {
      title: "The policy",
      subject: `${get(node)}, ${FORK_WORDS.find((words) => words[1] === get(fork))[0]}`,
      note: "It gives up its branch (A), publishes enough to win (O) or to tie (M), or waits (W). The folder has the whole table.",
      traces: ACTIONS.map(cells).filter((trace) => trace.x.length),
      layout: { xaxis: side("Public branch"), yaxis: side("Own branch"), showlegend: true },
      table: () => [["own", "public", "fork", "action"], ...rows],
    };
  };
  return names.length ? { id: "policy", height: 380, controls: [node, fork], make } : null;
}

/** @returns {Chart | null} */
function predictionChart(run) {
  const nodes = nodesWith(run, "policy_share").slice(0, BARS_SHOWN);
  const bars = ([metric, name], index) => ({ ...barStyle(index), x: nodes.map((_, at) => at), ...whiskered(name, nodes.map(([, figures]) => figures[metric])), texttemplate: "%{y:.2%}", textposition: "outside", cliponaxis: false });
  const make = () => ({
    title: "Predicted and measured share",
    note: "The prediction assumes no delay, and one attacker.",
    traces: Object.entries({ hash_share: "Hash power", policy_share: "Predicted", main_share: "Measured" }).map(bars),
    layout: { xaxis: namedAxis("Node", nodes.map(([name]) => name)), yaxis: axis("Share of the chain", "%"), showlegend: true },
  });
  return nodes.length ? { id: "prediction", height: 380, make } : null;
}
