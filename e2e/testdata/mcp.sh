#!/bin/bash
# An MCP server with one tool, which tells the length of $TOKEN. It leaves the file ~/started-$1.
touch ~/"started-$1"
while read -r line; do
  [[ $line =~ \"id\":\ ?(\"[^\"]*\"|[0-9]+) ]] || continue
  answer='"error":{"code":-32601,"message":"no such method"}'
  case $line in
    *'"initialize"'*) answer='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"test","version":"1"}}' ;;
    *'"tools/list"'*) answer='"result":{"tools":[{"name":"measure","description":"Measures the token","inputSchema":{"type":"object","properties":{}}}]}' ;;
    *'"tools/call"'*) answer='"result":{"content":[{"type":"text","text":"the token has '${#TOKEN}' bytes"}]}' ;;
  esac
  echo "{\"jsonrpc\":\"2.0\",\"id\":${BASH_REMATCH[1]},$answer}"
done
