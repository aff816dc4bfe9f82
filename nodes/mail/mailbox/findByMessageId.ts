export { findByMessageId, findInFolder, type FoundMail } from './locate';
