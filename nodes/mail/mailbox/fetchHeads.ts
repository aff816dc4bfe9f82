export { CHARSET, fetchHeads } from './download';
