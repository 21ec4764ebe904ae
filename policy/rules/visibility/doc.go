// Package visibility has the rules about which tools are shown, and about the keys that ToolHive ignores.
package visibility
