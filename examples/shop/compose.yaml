# The same app for Docker Compose, which the benchmarks compare with. hangar does not read this file.
services:
  db:
    image: postgres:17
    environment: {POSTGRES_PASSWORD: dev}
    healthcheck: {test: [CMD, pg_isready, --host, 127.0.0.1], interval: 100ms, retries: 600}
  cache:
    image: redis:8
  app:
    build: .
    image: shop
    init: true
    command: sh -c 'node api/migrate.js && { node --watch api/server.js & node_modules/.bin/vite --host; }'
    environment:
      DATABASE_URL: postgres://postgres:dev@db/postgres
      REDIS_URL: redis://cache
    volumes: [./api:/shop/api, ./web:/shop/web]
    ports: [127.0.0.1:5173:5173]
    depends_on:
      db: {condition: service_healthy}
      cache: {condition: service_started}
