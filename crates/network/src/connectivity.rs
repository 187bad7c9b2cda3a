//! Whether links join all nodes.

/// Into how many parts the nodes fall, if links work both ways.
pub(crate) fn count_parts(nodes: usize, links: impl IntoIterator<Item = [u32; 2]>) -> usize {
    let (mut leaders, mut parts): (Vec<u32>, _) = ((0..nodes as u32).collect(), nodes);
    for link in links {
        let [one, other] = link.map(|mut node| {
            while leaders[node as usize] != node {
                leaders[node as usize] = leaders[leaders[node as usize] as usize];
                node = leaders[node as usize];
            }
            node
        });
        leaders[one.max(other) as usize] = one.min(other);
        parts -= usize::from(one != other);
    }
    parts
}
