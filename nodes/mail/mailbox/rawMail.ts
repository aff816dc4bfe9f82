export { freeMail, type RawMail } from './mailbox';
