export { type PostgresStoreOptions, postgresStore } from '../../store/postgres/index.ts'
export { startWorker, type Worker, type WorkerOptions } from './worker.ts'
