export { fetchListedHeaders } from './download';
