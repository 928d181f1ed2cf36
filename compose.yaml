# One service on PostgreSQL: `docker compose up --build --scale worker=3`. See docs/deploying.md.
name: skillhost

x-skillhost: &skillhost
  build: .
  restart: unless-stopped
  depends_on:
    postgres:
      condition: service_healthy
  # Longer than --grace, so that a turn which does not finish is handed over and not killed.
  stop_grace_period: 45s
  cap_drop: [ALL]
  volumes:
    - workspaces:/workspaces
    - data:/data
    - type: bind
      source: ${SKILLHOST_SKILLS_DIR:-./skills}
      target: /skills
      read_only: true

x-environment: &environment
  SKILLHOST_DATABASE: postgres://skillhost@postgres/skillhost
  # Apart from the URL, a password needs no escaping.
  PGPASSWORD: ${POSTGRES_PASSWORD:?set it to a password for the database}
  SKILLHOST_TOKEN: ${SKILLHOST_TOKEN:?set it to the token that clients will send}
  SKILLHOST_MODEL: ${SKILLHOST_MODEL:?set it to a model, as for --model}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: skillhost
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to a password for the database}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP: while it sets itself up, a first server answers on the socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=skillhost]
      interval: 2s
      retries: 30

  # It runs no script and asks no model, so it keeps Docker's confinement and gets no provider's key.
  serve:
    <<: *skillhost
    command: [serve, --no-worker, --host=0.0.0.0, --port=8080, --skills=/skills, --workspaces=/workspaces, --grace=30]
    environment: *environment
    ports:
      - 127.0.0.1:8080:8080
    security_opt:
      - no-new-privileges=true

  worker:
    <<: *skillhost
    # The port is on the container's own loopback, for the image's health check.
    command: [worker, --port=8080, --skills=/skills, --workspaces=/workspaces, --grace=30]
    environment:
      <<: *environment
      # Passed on where they are set.
      ANTHROPIC_API_KEY:
      ANTHROPIC_AUTH_TOKEN:
      ANTHROPIC_BASE_URL:
      AZURE_API_BASE:
      AZURE_API_KEY:
      AZURE_OPENAI_API_KEY:
      AZURE_OPENAI_DEPLOYMENT:
      AZURE_OPENAI_DEPLOYMENT_NAME:
      AZURE_OPENAI_ENDPOINT:
      AZURE_RESOURCE_NAME:
      DASHSCOPE_API_BASE:
      DASHSCOPE_API_KEY:
      DASHSCOPE_BASE_URL:
      DEEPSEEK_API_BASE:
      DEEPSEEK_API_KEY:
      DEEPSEEK_BASE_URL:
      GEMINI_API_KEY:
      GEMINI_BASE_URL:
      GOOGLE_API_KEY:
      GOOGLE_GEMINI_BASE_URL:
      GOOGLE_GENERATIVE_AI_API_KEY:
      HF_TOKEN:
      OLLAMA_BASE_URL:
      OLLAMA_HOST:
      OPENAI_API_KEY:
      OPENAI_BASE_URL:
      OPENROUTER_API_BASE:
      OPENROUTER_API_KEY:
      OPENROUTER_BASE_URL:
    pids_limit: 2048
    security_opt:
      - no-new-privileges=true
      # What bubblewrap needs: to make namespaces, to mount in them, and to mount a /proc of its own.
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined

volumes:
  postgres:
  workspaces:
  data:
