# PostgreSQL for a team:
#
#   export POSTGRES_PASSWORD=... READER_PASSWORD=...
#   docker compose up -d --wait
#   export RESULTSDB_URL="postgresql://resultsdb@localhost/resultsdb" PGPASSWORD="$POSTGRES_PASSWORD"
name: resultsdb

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_DB: resultsdb
      POSTGRES_USER: resultsdb
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD to a password of your choice}
      READER_USER: ${READER_USER:-analyst}
      READER_PASSWORD: ${READER_PASSWORD:-}
    ports:
      - "127.0.0.1:${POSTGRES_PORT:-5432}:5432"
    volumes:
      - data:/var/lib/postgresql/data
      - ./docker/reader.sql:/docker-entrypoint-initdb.d/reader.sql:ro
    # Parallel queries need more shared memory than Docker's 64 MB.
    shm_size: 256mb
    healthcheck:
      # Over TCP, since the server that sets up a new volume already answers on the socket.
      test: ["CMD", "pg_isready", "--host=127.0.0.1", "--username=resultsdb", "--dbname=resultsdb"]
      interval: 5s
      timeout: 5s
      retries: 12

volumes:
  data:
