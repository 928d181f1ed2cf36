# One image for `serve` and `worker`. docs/deploying.md says what its sandbox needs of the container.

FROM node:24-trixie-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY tsconfig.json ./
COPY src src
COPY console console
COPY scripts/orphan.config.ts scripts/
RUN npm run build

FROM node:24-trixie-slim AS packages
WORKDIR /app
COPY package.json package-lock.json ./
# pg and pg-boss are optional peers. As dependencies they are installed, at the lock file's versions.
RUN npm pkg set "dependencies.pg=$(node -p 'require("./package.json").peerDependencies.pg')" \
      "dependencies.pg-boss=$(node -p 'require("./package.json").peerDependencies["pg-boss"]')" \
 && npm pkg delete devDependencies peerDependencies peerDependenciesMeta \
 && npm install --ignore-scripts --no-audit --no-fund

FROM node:24-trixie-slim
# Debian drops a package's old version with each security update, so these are not pinned.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends \
      bubblewrap ca-certificates git python3 python3-venv ripgrep socat tini \
 && rm -rf /var/lib/apt/lists/*
COPY --from=ghcr.io/astral-sh/uv:0.9 /uv /uvx /usr/local/bin/
WORKDIR /app
COPY --from=packages /app/node_modules node_modules
COPY package.json LICENSE ./
COPY skills skills
COPY data data
COPY --from=build /app/dist dist
# A new volume takes its owner from the folder that it is mounted on.
RUN chmod +x dist/cli/main.js \
 && ln -s /app/dist/cli/main.js /usr/local/bin/skillhost \
 && install -d -o node -g node /data /workspaces \
 && install -d /skills

ENV SKILLHOST_HOME=/data
WORKDIR /home/node
# The user `node`, by number, so that Kubernetes can tell that it is not root.
USER 1000:1000
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:8080/healthz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
# Scripts leave orphans behind, which Node as process 1 would not reap.
ENTRYPOINT ["tini", "--", "skillhost"]
CMD ["serve", "--host", "0.0.0.0", "--skills", "/skills", "--workspaces", "/workspaces"]
