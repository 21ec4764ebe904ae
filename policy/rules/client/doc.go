// Package client has the rules about the tool list as clients get it.
package client
