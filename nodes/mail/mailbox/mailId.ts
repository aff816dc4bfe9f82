export { isMailOfAccount, mailId } from './mailbox';
