package calls

// children finds a node below its parent. Most nodes of a deep tree have one child, which lies next to them in
// memory. So only the further children are in a map, where each lookup waits for memory.
type children struct {
	// first holds the index of each node's first child, or none.
	first   []int32
	further map[Node]int32
}

// none is no child's index, since a child comes after its parent.
const none = 0

// intern returns the index of a node, which it appends unless it is among the nodes.
func (c *children) intern(nodes *[]Node, node Node) int32 {
	added := int32(len(*nodes))
	switch {
	case node.Parent != Root && c.first[node.Parent] == none:
		c.first[node.Parent] = added
	case node.Parent != Root && (*nodes)[c.first[node.Parent]] == node:
		return c.first[node.Parent]
	default:
		if known, isKnown := c.further[node]; isKnown {
			return known
		}
		c.further[node] = added
	}
	*nodes, c.first = append(*nodes, node), append(c.first, none)
	return added
}
