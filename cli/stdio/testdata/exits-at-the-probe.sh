# An MCP server that exits at server/discover, and announces prompts that it cannot list.
while read -r line; do
	id=${line#*\"id\":}
	case $line in
	*server/discover*) exit 1 ;;
	*'"initialize"'*) reply='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{},"prompts":{}}}' ;;
	*tools/list*) reply='"result":{"tools":[{"name":"read"}]}' ;;
	*prompts/list*) reply='"error":{"code":-32601,"message":"Method not found"}' ;;
	*) continue ;;
	esac
	echo "{\"jsonrpc\":\"2.0\",\"id\":${id%%,*},$reply}"
done
