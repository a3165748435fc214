FROM node:24
WORKDIR /shop
COPY package.json package-lock.json ./
RUN npm ci
COPY . .
