# yaml-language-server: $schema=../schemas/environment.json
name: host
description: The tools in the server's own /usr, read-only. Needs no image and no download.
base: host
